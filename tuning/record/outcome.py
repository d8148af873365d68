"""What came of a search, in sentences that the terminal, the report and MLflow share."""

from collections.abc import Callable, Iterator, Mapping

from tuning.record.entries import Trial, Winner
from tuning.record.record import Record
from tuning.record.verdict import verdict
from tuning.studies.study import Study
from vhaf.data.notes import quoted, some
from vhaf.metrics.diagnosis import FEWEST_EXAMPLES
from vhaf.training.steps import LABELS

Show = Callable[[float], str]


def _test_scores(test: Mapping[str, float], study: Study, show: Show) -> str:
    named = {"AUC": "auc", study.kind.f1_label: "f1", "micro-F1": "micro_f1"}
    named |= {"polarity accuracy": "polarity_accuracy", "pair F1": "pair_f1"}
    return ", ".join(
        f"{label} {show(test[f'test_{name}'])} ± {show(test[f'test_{name}_margin'])}"
        for label, name in named.items()
        if f"test_{name}" in test
    )


def winner_scores(record: Record, study: Study, show: Show) -> str:
    assert record.search.winner
    test, (known, tested) = (
        record.search.winner.test,
        (len(record.search.classes[part]) for part in ("train", "test")),
    )
    scores = _test_scores(test, study, show)
    if tested < known and "test_all_classes_f1" in test:
        whole = f"macro-F1 about {show(test['test_all_classes_f1'])} over all {known} classes"
        return f"{whole}. Over the {tested} that have a test row: {scores}"
    return scores


def _on_classes(record: Record, winner: Winner) -> Iterator[str]:
    if untested := sorted(set(record.search.classes["train"]) - set(record.search.classes["test"])):
        names = some(map(quoted, untested), 20)
        yield f"These classes have no test row, and count with their validation F1, or 0: {names}"
    if winner.scarce:
        named = (f"{quoted(name)} ({rows})" for name, rows in winner.scarce.items())
        yield f"These classes have too few rows to work, and need {FEWEST_EXAMPLES}: {some(named, 20)}"


def _over_earlier(record: Record, winner: Winner) -> Iterator[str]:
    if gain := winner.over_earlier:
        points = (
            f"{name}-F1 {100 * gain[f'{name}_f1']:+.1f} ± {100 * gain[f'{name}_f1_margin']:.1f}"
            for name in ("macro", "micro")
        )
        rows = f"{gain['rows']:,.0f} test rows that chose neither"
        yield f"Against the winner of {record.search.earlier}, on {rows}: {', '.join(points)} points"


def _against_untrained(record: Record, study: Study, trained: Trial, show: Show) -> Iterator[str]:
    if not ((untrained := record.search.untrained) and untrained.test and (winner := record.search.winner)):
        return
    if is_shipped := record.trial(winner.number).role == "untrained":
        untrained = record.trial(winner.number)
    else:
        name = untrained.purpose.removeprefix("the ").capitalize()
        yield f"{name}, on the same {study.kind.held_out}: {_test_scores(untrained.test, study, show)}"
    if is_shipped or (untrained.best.rank >= trained.best.rank and not trained.best.folds_left):
        may_be_luck = not is_shipped and study.ships == "better" and study.kind.keeps_incumbent
        yield (
            f"Training {'may not have helped' if may_be_luck else 'did not help'}: {untrained.purpose} has "
            f"validation {LABELS[study.objective]} {show(untrained.best.score)}, and the best trained model, "
            f"trial {trained.number}, {show(trained.best.score)}. "
            f"The {'untrained' if is_shipped else 'trained'} one is shipped"
        )
    elif winner.test["test_f1"] <= untrained.test["test_f1"]:
        yield "Training won on validation, which chooses the model, but did not help F1 on the test"


def remarks(record: Record, study: Study, show: Show = "{:.4f}".format) -> list[str]:
    """All that goes with the winner's test scores."""
    winner, untrained, trained = record.search.winner, record.search.untrained, record.best_trained
    if not (winner and trained and record.winner_is_current):
        return []
    test = winner.test
    lines = list(_against_untrained(record, study, trained, show))
    if "test_served_f1" in test:
        served = f"macro-F1 {show(test['test_served_f1'])} ± {show(test['test_served_f1_margin'])}"
        if untrained and "test_served_f1" in untrained.test:
            served += f"; untrained {show(untrained.test['test_served_f1'])}"
        classes, shots = len(record.search.classes["test"]), study.episode.shots
        lines.append(
            f"As predict serves it, all {classes} test classes at once from {shots} examples each: {served}"
        )
    if "test_all_classes_f1" in test:
        lines += _on_classes(record, winner)
    lines += _over_earlier(record, winner)
    if "test_calibration_error" in test:
        lines.append(
            f"Scores are probabilities, with a calibration error of {show(test['test_calibration_error'])}"
        )
    if winner.refitted_rows:
        lines.append(
            f"The figures belong to the checkpoint of trial {winner.number}, which never saw the test rows. "
            f"The shipped model has gone on to train on all {winner.refitted_rows:,} rows"
        )
    return [*lines, *verdict(record, study)]
