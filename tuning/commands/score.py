"""`vhaf score`."""

import json
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tuning.commands.classifying import Exact, Files, Precision, Recall, Support, fastest, recipe_for
from tuning.commands.options import Json, Model
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import complain, one_line
from vhaf.data.notes import quoted, some
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.data.rows import Rows
    from vhaf.prediction.classifier import Classifier

_SHOWN = 5


@with_read_flags
def score(
    model: Model,
    source: Annotated[str, typer.Argument(metavar="FILE", help="Labelled rows that the model has not seen.")],
    *,
    support: Support = None,
    precision: Precision = None,
    recall: Recall = None,
    exact: Exact = False,
    as_json: Json = False,
    read: ReadFlags,
) -> None:
    """Score what `predict` would say on labelled rows: F1, each class and the confused pairs."""
    from vhaf.data.readers import read_rows

    files = Files.read(read, support, partial(read_rows, source))
    classifier = fastest(recipe_for(model, files, precision, recall), exact=exact)
    found = _scored(classifier, files.main, source)
    if unknown := found["unknown_classes"]:
        names = some(map(quoted, unknown))
        complain(f"warning: not scored, since the model lacks these classes: {names}; --support adds them")
    if seen := found["trained_rows"]:
        complain(
            f"warning: the model has learnt from {seen:,} of these {found['rows']:,} rows, which flatters it"
        )
    print(json.dumps(found) if as_json else "\n".join(map(one_line, _report(found))))


def _scored(classifier: "Classifier", given: "Rows", source: str) -> dict[str, Any]:
    import numpy as np

    from vhaf.data.cells import folded
    from vhaf.metrics.answers import answers_of, as_scored_by, example_counts, has_learnt_from
    from vhaf.metrics.diagnosis import Diagnosis

    rows, known = as_scored_by(classifier, given), set(map(folded, classifier.classes))
    if not rows.labels_RN.any():
        names = some(map(quoted, classifier.classes))
        raise InputError(f"{source}: no row has one of the model's classes, {names}; check --labels-column")
    answers, thresholds_N = answers_of(classifier, rows), np.array(list(classifier.thresholds.values()))
    return {
        **answers.macro_f1.figures("macro_f1"),
        **answers.micro_f1.figures("micro_f1"),
        **answers.polarity_figures(""),
        "calibration_error": answers.calibration_error,
        "trained_rows": int(has_learnt_from(classifier, rows).sum()),
        "unknown_classes": [name for name in given.classes if folded(name) not in known],
        **Diagnosis.of(rows, answers, thresholds_N, example_counts(classifier)).model_dump(),
    }


def _report(found: dict[str, Any]) -> Iterator[str]:
    from vhaf.metrics.answers import described_complaints, misses_complaints

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:.1%}"

    def estimate(name: str) -> str:
        return f"{found[name]:.1%} ± {100 * found[f'{name}_margin']:.1f}"

    if misses_complaints(found.get("complaint_recall")):
        yield "The model finds hardly any of the complaints in these rows."
    scores = f"macro-F1 {estimate('macro_f1')}, micro-F1 {estimate('micro_f1')}"
    yield f"{found['rows']:,} rows: {scores}, calibration error {figure(found['calibration_error'])}"
    if "pair_f1" in found:
        yield f"F1 of (aspect, polarity) pairs: {estimate('pair_f1')}"
    if found.get("complaint_recall"):
        yield f"It {described_complaints(found)}"
    yield ""
    yield "   rows  precision  recall      F1  class"
    for name, each in found["classes"].items():
        scores = f"{figure(each['precision']):>11}{figure(each['recall']):>8}{figure(each['f1']):>8}"
        yield f"{each['count']:>7,}{scores}  {name}"
    if absent := [quoted(name) for name, each in found["classes"].items() if not each["count"]]:
        yield f"Macro-F1 leaves out the {len(absent)} classes that no row has: {some(absent)}"
    lists = {
        "Confused pairs": ("confused", "{rows:>7,}  {labelled} taken for {predicted}"),
        "Where more examples would help most": (
            "more_examples",
            "{examples:>7,}  examples of {name}, F1 {shown}",
        ),
    }
    for title, (key, form) in lists.items():
        if found[key]:
            yield from (
                "",
                title,
                *(form.format(**each, shown=figure(each.get("f1"))) for each in found[key][:_SHOWN]),
            )
