"""One launch of a search. Starting, resuming and extending are the same path."""

from tuning.driver.agenda import Agenda
from tuning.driver.first_rung import score_frozen
from tuning.driver.launch import Launch
from tuning.driver.lifecycle import launched, mirrored
from tuning.driver.sampler import Sampler
from tuning.driver.selection import is_selected, select_winner
from tuning.driver.timetable import Timetable
from tuning.driver.trials import run_trials
from tuning.record.entries import now
from tuning.record.record import Record
from tuning.record.selection import Selection
from tuning.report.page import write_report
from tuning.studies.portfolio import first_configurations
from tuning.studies.study import Study
from tuning.terminal import say
from tuning.tracking.store import Store


def has_trials_left(record: Record, study: Study, sampler: Sampler) -> bool:
    trials, budget, end = record.searched, study.budget, record.search.early_end
    if budget.time and any(trial.steps for trial in trials):
        is_as_before = (
            end and budget.time <= end.time and (end.reason == "time" or budget.trials <= end.trials)
        )
        if is_as_before or record.search.seconds >= budget.time:
            return False
    return any(not trial.has_ended for trial in trials) or (
        len(trials) < budget.trials and sampler.choose(trials) is not None
    )


def drive(launch: Launch, record: Record, store: Store) -> None:
    sampler = Sampler(launch.study, launch.pretrained.depths, record.search.warm_start)
    has_trials = has_trials_left(record, launch.study, sampler)
    with mirrored(record, store, launch.interruption):
        if not has_trials and record.search.state == "finished" and is_selected(launch, record):
            say("Nothing is left to do within this budget. A larger --trials or --time extends the search")
        else:
            with launched(launch, record) as launch:
                if has_trials:
                    launch = _search(launch, record, sampler)
                record.interrupt_trials()
                select_winner(launch, record)
        if not record.search.reported:
            write_report(record)
            record.update_search(reported=now())


def _search(launch: Launch, record: Record, sampler: Sampler) -> Launch:
    """The launch, as it was planned for the time."""
    record.update_search(selection=Selection(), early_end=None)
    first = first_configurations(launch.study, launch.pretrained.depths)[0]
    launch = Timetable(launch, record.searched).planned(first)
    timetable, encoders = Timetable(launch, record.searched), launch.study.choices("encoder")
    affordable = [
        name for name in encoders if name == first["encoder"] or timetable.affords({"encoder": name})
    ]
    score_frozen(launch, record, affordable)
    run_trials(launch, record, Agenda.of_search(launch, record, sampler))
    return launch
