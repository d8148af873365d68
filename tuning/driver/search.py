"""One launch of a search. Starting, resuming and extending are the same path."""

from collections.abc import Mapping
from dataclasses import replace

from tuning.driver.agenda import Agenda
from tuning.driver.confirmation import confirm, is_confirmed, wanted_reruns
from tuning.driver.launch import Launch
from tuning.driver.lifecycle import launched, mirrored
from tuning.driver.playoff import is_played_off, play_off
from tuning.driver.sampler import Sampler
from tuning.driver.setup import Setup
from tuning.driver.supervisor import all_failed
from tuning.driver.trials import run_trials
from tuning.driver.untrained import challenge, score_to_beat
from tuning.driver.winner import crown, is_crowned
from tuning.record.entries import now
from tuning.record.lock import Guard
from tuning.record.record import Record
from tuning.report.page import write_report
from tuning.studies.study import Study
from tuning.tasks.task import Task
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


def drive(setup: Setup, store: Store, record: Record, holds_folder: Guard) -> None:
    study, pretrained = setup.study, setup.pretrained
    sampler = Sampler(study, pretrained.depths, record.search.warm_start)
    agenda = Agenda.of_search(record, study, sampler) if has_trials_left(record, study, sampler) else None
    is_settled = is_confirmed(record, wanted_reruns(record, study, pretrained.depths)) and is_crowned(record)
    is_settled &= record.ships == study.ships and is_played_off(record, study)
    with mirrored(record, store, holds_folder, setup.interruption):
        if not agenda and is_settled and record.search.state == "finished":
            say("Nothing is left to do within this budget. A larger --trials or --time extends the search")
        else:
            with launched(setup, record, holds_folder) as launch:
                _search(launch, setup.task, agenda, pretrained.depths)
        if not record.search.reported:
            write_report(record)
            record.update_search(reported=now())


def _search(launch: Launch, task: Task, agenda: Agenda | None, depths: Mapping[str, int]) -> None:
    record = launch.record
    if agenda:
        record.update_search(verdict=None, playoff=None)
        run_trials(launch, replace(agenda, untrained=score_to_beat(launch, task, depths)), task.practice)
    record.interrupt_trials()
    confirm(launch, depths, task)
    play_off(launch, task)
    if not (trained := record.best_trained):
        raise all_failed(record.trials)
    challenge(launch, task, trained, depths)
    if not is_crowned(record):
        crown(launch, task, record.leader or trained)
