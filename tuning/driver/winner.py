"""The winner is chosen on validation data, and only then tested and written to `best/`."""

from functools import partial
from itertools import product

from tuning.driver.launch import Launch
from tuning.driver.supervisor import TrialQueue, all_failed
from tuning.driver.trials import run_trials
from tuning.record.entries import Selection, Trial, ranked
from tuning.record.record import ANALYSIS, BEST, Record, trial_folder
from tuning.record.weights import candidates, selected
from tuning.tasks.jobs import on_checkpoint, ship
from tuning.terminal import say
from vhaf.data.notes import counted
from vhaf.errors import InputError
from vhaf.prediction.manifest import MANIFEST


def is_shipped(launch: Launch, record: Record) -> bool:
    return record.search.state == "finished" and _is_chosen(launch, record) and _is_written(record)


def _is_chosen(launch: Launch, record: Record) -> bool:
    chosen, study = record.search.selection, launch.study
    wanted = study.ships, study.prediction_cost, [trial.number for trial in _reruns(launch, record)]
    return chosen.trial is not None and (chosen.ships, chosen.prediction_cost, chosen.reruns) == wanted


def _is_written(record: Record) -> bool:
    return bool(record.winner) and (record.folder / BEST).exists(MANIFEST)


def _reruns(launch: Launch, record: Record) -> list[Trial]:
    """Those that the study wants: as recorded, or else new and not yet numbered."""
    study = launch.study
    asked, space = study.confirmation, study.search_space
    top = ranked(record.searched)[: max(asked.top, asked.reference)]
    outlines = [
        Trial(number=-1, params=each.params, role="rerun", origin=each.number, started=0) for each in top
    ]
    for model in space.models if asked.reference and top else ():
        params = space.paper_setting(model, study.episode, launch.pretrained.depths)
        outlines.append(Trial(number=-1, params=params, role="reference", started=0))
    recorded = {(each.role, each.origin, each.model, each.seed): each for each in record.trials}
    wanted = product(outlines, range(study.seed + 1, study.seed + 1 + asked.seeds))
    return [
        recorded.get((each.role, each.origin, each.model, seed), each.but(seed=seed)) for each, seed in wanted
    ]


def rerun_the_best(launch: Launch, record: Record) -> None:
    if waiting := [trial for trial in _reruns(launch, record) if not trial.has_ended]:
        say(f"Repeating the best configurations on further seeds, in {counted(len(waiting), 'whole trial')}")
        with launch.clock.stopped():
            run_trials(launch, record, TrialQueue(waiting))


def choose_winner(launch: Launch, record: Record) -> None:
    if not record.first:
        raise all_failed(record.trials)
    if _is_chosen(launch, record):
        return
    if not any(each.number >= 0 and each.params["encoder"] in launch.encoders for each in candidates(record)):
        names = " or ".join(launch.encoders)
        raise InputError(f"prediction_cost: no trial of {names} has a checkpoint; raise --trials and --time")
    study, best = launch.study, selected(record, launch.study.prediction_cost)
    selection = Selection(
        trial=best.number if best.number >= 0 else _numbered(record, best),
        ships=study.ships,
        prediction_cost=study.prediction_cost,
        reruns=[trial.number for trial in _reruns(launch, record)],
    )
    record.update_search(selection=selection)


def _numbered(record: Record, untrained: Trial) -> int:
    """It joins the trials, unless an earlier launch has copied it there."""
    for trial in record.trials:
        if (trial.role, trial.params) == (untrained.role, untrained.params):
            return trial.number
    for name in untrained.files:
        with record.folder.fetched(name) as path:
            trial_folder(record.folder, len(record.trials)).upload(path, name)
    record.save_trial(untrained.but(number=len(record.trials), test={}))  # a trial's test is the winner's
    return len(record.trials) - 1


def test_baselines(launch: Launch, record: Record) -> None:
    """The untrained encoder and the first trial show what training and searching have gained."""
    baselines = [record.search.untrained, None if record.first is record.leader else record.first]
    untested = [trial for trial in baselines if trial and trial.best.checkpoint and not trial.test]
    for trial, figures in launch.run(record, partial(on_checkpoint, launch.task.test), untested):
        if trial.number >= 0:
            record.save_trial(trial.but(test=figures))
        else:
            frozen = [each.but(test=figures) if each is trial else each for each in record.search.frozen]
            record.update_search(frozen=frozen)


def ship_winner(launch: Launch, record: Record) -> None:
    if _is_written(record) or not (trial := record.leader):
        return
    say(f"Trial {trial.number} won on validation, and is now scored on the test {launch.study.kind.held_out}")
    ((_, (winner, errors)),) = launch.run(record, partial(ship, launch.task, record.search), [trial])
    errors.but(winner_at=winner.at).write(record.folder, ANALYSIS)
    record.update_search(winner=winner)
