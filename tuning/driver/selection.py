"""Chooses a search's winner on validation data, and only then tests it and writes `best/`.

The best of many noisy scores is partly luck. So on own classes the first trial wins unless another leads it
on paired rows. A study may also rerun the top configurations on further seeds, and hold a playoff between
the closest runs and their average. The untrained encoder is always a rival.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from tuning.driver.agenda import Agenda
from tuning.driver.first_rung import score_frozen
from tuning.driver.launch import Launch
from tuning.driver.supervisor import all_failed
from tuning.driver.trials import run_trials
from tuning.record.entries import Trial, Winner, now, ranked
from tuning.record.record import ANALYSIS, BEST, Record, trial_folder
from tuning.record.selection import Reruns, Selection, contenders_of, finalists_of
from tuning.record.tables import CONFIRMATION, has_scores, read_scores, write_scores
from tuning.record.weights import best_checkpoint
from tuning.studies.study import Study
from tuning.terminal import say
from tuning.worker.jobs import average, score, ship, test
from vhaf.metrics.estimates import Evaluation
from vhaf.prediction.manifest import MANIFEST

_CHALLENGERS = 8  # each is one more chance for luck


def select_winner(launch: Launch, record: Record) -> None:
    """Each part skips what an earlier launch has recorded."""
    _rerun_the_best(launch, record)
    _play_off(launch, record)
    _compare_with_first(launch, record)
    if not (trained := record.best_trained):
        raise all_failed(record.trials)
    _compare_with_untrained(launch, record, trained)
    _test_baselines(launch, record)
    if not _is_exported(record):
        _export_winner(launch, record, record.leader or trained)


def is_selected(launch: Launch, record: Record) -> bool:
    return (
        _is_confirmed(record, _wanted_reruns(launch, record))
        and is_played_off(record, launch.study)
        and record.ships == launch.study.ships
        and record.search.selection.prediction_cost in (None, launch.study.prediction_cost)
        and _is_exported(record)
    )


def _wanted_reruns(launch: Launch, record: Record) -> list[list[Trial]]:
    """The runs of each configuration: as recorded, or else new and not yet numbered."""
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
    return [
        [
            recorded.get((each.role, each.origin, each.model, seed), each.but(seed=seed))
            for seed in range(study.seed + 1, study.seed + 1 + asked.seeds)
        ]
        for each in outlines
    ]


def _is_confirmed(record: Record, wanted: Sequence[Sequence[Trial]]) -> bool:
    return record.search.selection.reruns == [trial.number for trial in chain(*wanted)]


def _rerun_the_best(launch: Launch, record: Record) -> None:
    if _is_confirmed(record, wanted := _wanted_reruns(launch, record)):
        return
    record.update_search(selection=Selection())
    if not wanted:
        return
    if (agenda := Agenda.of_list(list(chain(*wanted)))).has_work:
        seeds = launch.study.confirmation.seeds
        say(f"Rerunning {len(wanted)} configurations on {seeds} further seeds, unpruned")
        run_trials(launch, record, agenda)
    wanted = _wanted_reruns(launch, record)
    scores = _fresh_scores(launch, record, [trial for trial in chain(*wanted) if trial.state == "finished"])

    def scored(runs: Sequence[Trial]) -> Reruns:
        working = {trial.number: scores[trial.number] for trial in runs if trial.number in scores}
        return Reruns(runs[0].model, runs[0].origin, working)

    contenders = contenders_of(list(map(scored, wanted)), launch.study.objective)
    reruns = [trial.number for trial in chain(*wanted)]
    record.update_search(selection=Selection(reruns=reruns, contenders=contenders))


def _fresh_scores(launch: Launch, record: Record, trials: Sequence[Trial]) -> dict[int, Evaluation]:
    folder = record.folder / CONFIRMATION
    if unscored := [trial for trial in trials if not has_scores(folder, trial)]:
        numbers = ", ".join(str(trial.number) for trial in unscored)
        say(f"Scoring trial {numbers} on validation {launch.study.kind.scored_on}")
        job = partial(score, launch.task.validation_scores, record.folder)
        for trial, scored in launch.run(record, job, unscored):
            write_scores(folder, trial, scored)
    return {trial.number: read_scores(folder, trial) for trial in trials}


def close_runs(record: Record, study: Study) -> list[Trial]:
    """The confirmed configuration's runs, or else the trials within the leader's interval. The best first."""
    if contenders := record.search.selection.contenders:
        runs = list(map(record.trial, contenders[0].trials))
    elif runs := ranked(record.searched):
        lead = runs[0].best
        runs = [trial for trial in runs if trial.best.val_auc >= lead.val_auc - lead.val_auc_margin]
    runs = [trial for trial in runs if trial.best.checkpoint][: study.confirmation.playoff]
    return runs if len(runs) > 1 else []


def is_played_off(record: Record, study: Study) -> bool:
    return record.search.selection.close == [each.best_checkpoint for each in close_runs(record, study)]


def _play_off(launch: Launch, record: Record) -> None:
    if is_played_off(record, launch.study):
        return
    confirmed = record.search.selection.model_copy(update={"close": [], "finalists": []})
    record.update_search(selection=confirmed)
    if not (runs := close_runs(record, launch.study)):
        return
    alike = [trial for trial in runs if trial.params["encoder"] == runs[0].params["encoder"]]
    players = [*runs, _average(launch, record, alike)] if len(alike) > 1 else runs
    finalists = finalists_of(_fresh_scores(launch, record, players))
    close = [trial.best_checkpoint for trial in runs]
    record.update_search(selection=confirmed.model_copy(update={"close": close, "finalists": finalists}))


def _average(launch: Launch, record: Record, runs: list[Trial]) -> Trial:
    """As a trial of the record, which has it already if an earlier launch was cut short."""
    averages = [trial.best_checkpoint for trial in runs]
    if known := [trial for trial in record.trials if trial.averages == averages and trial.checkpoints]:
        return known[0]
    params = runs[0].kept_params | {"frozen_layers": min(trial.params["frozen_layers"] for trial in runs)}
    new = Trial(
        number=len(record.trials),
        params=params,
        seed=runs[0].seed,
        role="average",
        averages=averages,
        started=now(),
    )
    say(f"Trial {new.number} is {new.purpose}")
    ((_, scored),) = launch.run(record, partial(average, launch.task, record.folder, runs), [new])
    record.save_trial(scored)
    return scored


def _compare_with_first(launch: Launch, record: Record) -> None:
    """A pruned trial has lost already. The best may then gain a partner."""
    selection, first = record.search.selection, record.first
    if not (launch.study.kind.keeps_incumbent and first and first.best.checkpoint):
        return
    if selection.prediction_cost == launch.study.prediction_cost:
        return
    weights, lead = partial(best_checkpoint, record.folder), launch.task.lead
    incumbent = weights(first)
    rivals = [each for each in ranked(record.searched) if each.state != "pruned" and each.best.checkpoint]
    leads = {
        each.number: lead(weights(each), incumbent) for each in rivals[:_CHALLENGERS] if each is not first
    }
    selection = selection.model_copy(update={"incumbent": first.number, "leads": leads})
    assert selection.best is not None
    alone = weights(best := record.trial(selection.best))
    partners = {
        each.number: lead(alone, alone, weights(each))
        for each in _possible_partners(launch, first, best, rivals)
    }
    record.update_search(
        selection=selection.model_copy(
            update={"partners": partners, "prediction_cost": launch.study.prediction_cost}
        )
    )


def _possible_partners(launch: Launch, first: Trial, best: Trial, rivals: Sequence[Trial]) -> list[Trial]:
    """The best of each other encoder that reads the same pieces of a text, and fits the prediction's cost."""

    def size(trial: Trial) -> int:
        return launch.pretrained.size(trial.params["encoder"])

    room = launch.study.prediction_cost * size(first) - size(best)
    fitting = (
        each
        for each in reversed(rivals)
        if size(each) <= room and each.params["context"] == best.params["context"]
    )
    by_encoder = {each.params["encoder"]: each for each in fitting}
    return [each for name, each in by_encoder.items() if name != best.params["encoder"]]


def _compare_with_untrained(launch: Launch, record: Record, trained: Trial) -> None:
    """If it beats the best `trained` one on validation, it joins the record as a trial, and leads."""
    score_frozen(launch, record, [] if record.search.frozen else [trained.params["encoder"]])
    untrained, leader = record.search.untrained, record.leader
    assert untrained and leader
    if launch.study.ships != "better" or untrained.best.rank <= leader.best.rank:
        return
    if leader.best.val_pair_f1 is not None:  # only training gives polarity
        return
    if launch.study.kind.keeps_incumbent:  # training nearly always pays, so a few rows must not undo it
        weights = (best_checkpoint(record.folder, each) for each in (untrained, leader))
        if not launch.task.lead(*weights).is_shown:
            return
    number, name = len(record.trials), str(untrained.best.checkpoint)
    with record.folder.fetched(name) as path:
        trial_folder(record.folder, number).upload(path, name)
    record.save_trial(untrained.but(number=number, test={}))  # a trial's test is the winner's


def _test_baselines(launch: Launch, record: Record) -> None:
    """The untrained encoder and the first trial, which show what training and searching have gained."""
    first, untrained = record.first, record.search.untrained
    assert first and untrained
    is_shipped = first is record.leader and not record.partner
    wanted = [untrained, first] if first.best.checkpoint and not is_shipped else [untrained]
    if not (untested := [trial for trial in wanted if not trial.test]):
        return
    for trial, (figures, gain) in launch.run(record, partial(test, launch.task, record.folder), untested):
        if trial is first:
            record.save_trial(trial.but(test=figures))
        else:
            frozen = [each.but(test=figures) if each is trial else each for each in record.search.frozen]
            record.update_search(frozen=frozen, gain_from_labels=gain)


def _is_exported(record: Record) -> bool:
    return record.winner_is_current and (record.folder / BEST).exists(MANIFEST)


def _export_winner(launch: Launch, record: Record, trial: Trial) -> None:
    held_out, partner = launch.study.kind.held_out, record.partner
    together = f" together with trial {partner.number}" if partner else ""
    say(f"Trial {trial.number}{together} is the best on validation, and goes on to the test {held_out}")
    job = partial(ship, launch.task, record.folder, record.search, partner)
    ((_, shipped),) = launch.run(record, job, [trial])
    winner = Winner(
        number=trial.number,
        episodes=trial.best.episodes,
        at=now(),
        test=shipped.test,
        refitted_rows=shipped.refitted_rows,
        scarce=shipped.scarce,
        over_earlier=shipped.over_earlier,
        partner=partner.number if partner else None,
    )
    shipped.errors.but(winner_at=winner.at).write(record.folder, ANALYSIS)
    record.update_search(winner=winner)
