"""What training and searching have gained, and what would gain more. Every claim is a measurement."""

from collections.abc import Iterator

from tuning.record.entries import Trial
from tuning.record.record import Record
from tuning.studies.study import Study
from vhaf.training.steps import LABELS

_WORTHWHILE = 0.005  # of the objective
_MOST_NAMED = 3


def _points(difference: float) -> str:
    return f"{100 * difference:+.1f}"


def first_test(record: Record) -> dict[str, float]:
    """The first trial's test scores, which are the winner's if it has won."""
    first, winner = record.first, record.search.winner
    if (
        first
        and winner
        and record.winner_is_current
        and (winner.number, winner.partner) == (first.number, None)
    ):
        return winner.test
    return first.test if first else {}


def verdict(record: Record, study: Study) -> list[str]:
    if not (record.winner_is_current and record.first):
        return []
    return [*_gains(record, study), *_on_time(record, study), *_on_labels(record, study)]


def _gains(record: Record, study: Study) -> Iterator[str]:
    first, winner, untrained, test = (
        record.first,
        record.search.winner,
        record.search.untrained,
        first_test(record),
    )
    assert first and winner
    measure, selection = f"{study.kind.f1_label} on the test {study.kind.held_out}", record.search.selection
    if test and untrained and untrained.test:
        gain = _points(test["test_f1"] - untrained.test["test_f1"])
        yield f"Training gained {gain} points of {measure}: the first trial against no training"
    if record.trial(winner.number).role == "untrained" or len(record.searched) == 1:
        return
    rival = winner.number if winner.number in selection.leads else selection.challenger
    lead = selection.leads[rival] if rival is not None else None
    paired = lead and f"{_points(lead.score)} {LABELS[study.objective]} on the same validation rows"
    if winner.partner is not None:
        gain, both = (
            _points(winner.test["test_f1"] - test["test_f1"]),
            f"{winner.number} and {winner.partner}",
        )
        yield f"Searching gained {gain} points of {measure}: trials {both} together against the first"
        yield (
            f"On validation, the two had {_points(selection.partners[winner.partner].score)} "
            f"{LABELS[study.objective]} over trial {winner.number} alone. They take up to "
            f"{study.prediction_cost:g} times as long to predict as the first trial"
        )
    elif winner.number == first.number:
        closest = f". Trial {rival} came closest, with {paired}" if paired else ""
        yield f"Searching gained nothing: no trial was shown to beat the first{closest}"
    elif test:
        gain, chosen = _points(winner.test["test_f1"] - test["test_f1"]), f", after {paired}" * bool(paired)
        yield f"Searching gained {gain} points of {measure}: trial {winner.number} against the first{chosen}"


def _late_gain(trial: Trial, length: int) -> float:
    """Over the last third of its first fold's steps."""
    scores = [step.score for step in trial.steps[:length]]
    earlier = scores[: len(scores) - max(1, len(scores) // 3)]
    return max(scores) - max(earlier) if earlier else 0


def _on_time(record: Record, study: Study) -> Iterator[str]:
    trained, end, length = record.best_trained, record.search.early_end, study.asha.max_steps
    assert trained
    label, gain, steps = LABELS[study.objective], _late_gain(trained, length), len(trained.steps)
    is_rising = gain >= max(_WORTHWHILE, trained.best.noise)
    rising = f"trial {trained.number} gained {_points(gain)} {label} over the last third of its training"
    behind = [trial for trial in record.search.frozen if trial is not record.search.untrained]
    tried = {trial.params["encoder"] for trial in (*record.searched, *behind)}
    if end and end.reason == "noise":
        yield "The search stopped early: the finished trials differ too little for another to beat the noise"
    if trained.state == "paused" and steps < length:
        evidence = f", and {rising}" * is_rising
        yield f"More time or a GPU should pay: the best trial had only {steps} of {length} steps{evidence}"
    elif is_rising and steps >= length:
        longer = f"--set episodes_per_step={2 * study.asha.episodes_per_step}"
        yield f"Longer trials may pay: {rising}. Try a new search with {longer}"
    elif steps > 1:
        yield f"Longer trials are unlikely to pay: {rising}, which is within the noise"
    if untried := [name for name in (*study.choices("encoder"), *study.gpu_encoders) if name not in tried]:
        names = ", ".join(name.rpartition("/")[2] for name in list(dict.fromkeys(untried))[:_MOST_NAMED])
        yield f"These encoders need more time or a GPU, and were not trained: {names}"


def _on_labels(record: Record, study: Study) -> Iterator[str]:
    if (gain := record.search.gain_from_labels) is not None:
        outlook = "should pay" if gain >= 2 * _WORTHWHILE else "may pay little"
        yield (
            f"More labels {outlook}: the second half of the training rows gave the untrained encoder "
            f"{_points(gain)} {LABELS[study.objective]}"
        )
