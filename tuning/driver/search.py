"""One launch of a search. Starting, resuming and extending are the same path."""

from dataclasses import replace

from tuning.driver.agenda import Agenda
from tuning.driver.launch import Launch
from tuning.driver.lifecycle import launched, mirrored
from tuning.driver.sampler import Sampler
from tuning.driver.selection import is_selected, score_to_beat, select_winner
from tuning.driver.trials import run_trials
from tuning.record.entries import now
from tuning.record.record import Record
from tuning.record.selection import Selection
from tuning.report.page import write_report
from tuning.studies.study import Study
from tuning.terminal import say
from tuning.tracking.store import Store


def has_trials_left(record: Record, study: Study, sampler: Sampler) -> bool:
    trials, budget = record.searched, study.budget
    if (
        budget.time is not None
        and record.search.seconds >= budget.time
        and any(trial.steps for trial in trials)
    ):
        return False
    return any(not trial.has_ended for trial in trials) or (
        len(trials) < budget.trials and sampler.choose(trials) is not None
    )


def drive(launch: Launch, record: Record, store: Store) -> None:
    study, depths = launch.study, launch.pretrained.depths
    sampler = Sampler(study, depths, record.search.warm_start)
    agenda = Agenda.of_search(record, study, sampler) if has_trials_left(record, study, sampler) else None
    with mirrored(record, store, launch.interruption):
        if not agenda and record.search.state == "finished" and is_selected(launch, record):
            say("Nothing is left to do within this budget. A larger --trials or --time extends the search")
        else:
            with launched(launch, record) as launch:
                if agenda:
                    record.update_search(selection=Selection())
                    run_trials(launch, record, replace(agenda, untrained=score_to_beat(launch, record)))
                record.interrupt_trials()
                select_winner(launch, record)
        if not record.search.reported:
            write_report(record)
            record.update_search(reported=now())
