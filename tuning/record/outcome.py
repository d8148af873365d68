"""What came of a search, in sentences that the terminal, the report and MLflow share."""

import math
from collections.abc import Iterator, Mapping

from tuning.record.entries import Winner
from tuning.record.record import Record
from tuning.record.reruns import described
from tuning.studies.duration import format_duration
from vhaf.data.notes import quoted, some
from vhaf.metrics.answers import described_complaints
from vhaf.metrics.diagnosis import FEWEST_EXAMPLES

_FASTEST = "--set prediction_cost=1"

Figures = Mapping[str, float]


def verdict(record: Record) -> list[str]:
    """Four sentences: what won, its score, and what training and searching gained."""
    if not (winner := record.winner):
        return []
    won, score, gains = _winner(record, winner), _score(record, winner.test), list(_gains(record, winner))
    troubles = [
        "The winner finds hardly any complaints, so do not count with it"
    ] * winner.finds_no_complaints
    if (short := record.search.shortfall) and (time := record.study.budget.time):
        lacking = f"{format_duration(time)} was too short for a whole trial of {_short(short[0])}"
        troubles.append(f"{lacking}, and about {enough_time(record)} would do")
    return [". ".join(troubles), won, score, ". ".join(gains)] if troubles else [won, score, *gains]


def enough_time(record: Record) -> str | None:
    """For `--time`, which counts all launches."""
    short = record.search.shortfall
    return format_duration(60 * math.ceil((record.search.seconds + short[1]) / 60)) if short else None


def _short(encoder: str) -> str:
    return encoder.rpartition("/")[2]


def _winner(record: Record, winner: Winner) -> str:
    trial, costs = record.trial(winner.number), record.search.costs
    encoder = trial.params["encoder"]
    what = "with no training" if trial.role == "untrained" else f"trained as {trial.model}"
    said = f"Trial {trial.number} won: {_short(encoder)} {what}"
    if record.first and record.first.best.val_pair_f1 is not None and trial.best.val_pair_f1 is None:
        said += ", so it gives no polarities"
    if winner.partner is not None:
        return f"{said}, together with trial {winner.partner}"
    if (cost := costs.get(encoder, 1)) == 1:
        return said + ". No other encoder here predicts faster" * (len(costs) > 1)
    fastest = _short(min(costs, key=costs.__getitem__))
    return f"{said}. It takes {cost:.2g} times as long to predict as {fastest}, which {_FASTEST} asks for"


def _f1_labels(record: Record) -> dict[str, str]:
    labels = {
        "f1": record.study.kind.f1_label,
        "pair_f1": "pair F1",
        "complaint_f1": "complaint F1",
        "served_f1": "macro-F1 on all classes at once",
    }
    return {f"test_{name}": label for name, label in labels.items()}


def _score(record: Record, test: Figures) -> str:
    other = {"test_micro_f1": "micro-F1"} if "test_micro_f1" in test else {"test_auc": "AUC"}
    scores = ", ".join(
        f"{label} {test[name]:.1%} ± {100 * test[f'{name}_margin']:.1f}"
        for name, label in (_f1_labels(record) | other).items()
        if name in test and name != "test_complaint_f1"
    )
    if "test_complaint_f1" in test:
        scores += f". It {described_complaints(test, 'test_')}"
    known, tested = (len(record.search.classes[part]) for part in ("train", "test"))
    if tested < known and "test_all_classes_f1" in test:
        whole = f"Its macro-F1 is about {test['test_all_classes_f1']:.1%} over all {known} classes"
        return f"{whole}. Over the {tested} that have a test row, it has {scores}"
    return f"On the test {record.study.kind.held_out}, it has {scores}"


def _change(record: Record, before: Figures, after: Figures) -> str:
    *others, last = (
        f"{'lost' if after[name] < before[name] else 'gained'} {100 * abs(after[name] - before[name]):.1f} "
        f"points of {label} ({before[name]:.1%} to {after[name]:.1%})"
        for name, label in _f1_labels(record).items()
        if name in before and name in after
    )
    return " and ".join(filter(None, [", ".join(others), last]))


def _gains(record: Record, winner: Winner) -> Iterator[str]:
    untrained, first, first_test = record.search.untrained, record.first, record.first_test
    if record.trial(winner.number).role == "untrained":
        yield "Training gained nothing: no trial was clearly better than the untrained encoder on validation"
        yield "Searching gained nothing either"
        return
    if untrained and untrained.test and first_test:
        yield f"Training the first trial {_change(record, untrained.test, first_test)}"
    if len(record.searched) == 1 and first is record.leader:
        yield "Nothing was searched, since there was only one trial"
    elif first_test is winner.test:
        yield "Searching gained nothing: no other trial was clearly better than the first on validation"
    elif first_test:
        yield f"Searching {_change(record, first_test, winner.test)} against the first trial"


def remarks(record: Record) -> Iterator[str]:
    """What the verdict's averages would hide."""
    yield from described(record)
    if not (winner := record.winner):
        return
    untested = sorted(set(record.search.classes["train"]) - set(record.search.classes["test"]))
    if untested and "test_all_classes_f1" in winner.test:
        names = some(map(quoted, untested), 20)
        yield f"These classes have no test row, so their validation F1 counts, if any, and else 0: {names}"
    if "test_pair_f1" in winner.test and "test_complaint_f1" not in winner.test:
        yield "No test row has a complaint, so the test says nothing of how many the winner finds"
    if winner.scarce:
        named = (f"{quoted(name)} ({rows})" for name, rows in winner.scarce.items())
        yield f"These classes need {FEWEST_EXAMPLES} labelled rows, and have fewer: {some(named, 20)}"
    if gain := winner.over_earlier:
        points = (
            f"{name}-F1 {100 * gain[f'{name}_f1']:+.1f} ± {100 * gain[f'{name}_f1_margin']:.1f}"
            for name in ("macro", "micro")
        )
        rows = f"{gain['rows']:,.0f} test rows that neither was trained or chosen on"
        yield f"Against the winner of {record.search.earlier}, on {rows}: {', '.join(points)} points"
    if rows_in_all := winner.refitted_rows:
        yield f"After its test, the winner went on to train on all {rows_in_all:,} rows"
    if record.study.data == "sample":
        yield "The sample is model-written and model-labelled, so its scores are only a demonstration"
