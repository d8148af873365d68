"""`vhaf predict`."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from tuning.commands.classifying import Precision, Recall, Support, load_classifier
from tuning.commands.options import Json, Model
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import complain, printable

if TYPE_CHECKING:
    from vhaf.prediction.result import Prediction

_INPUT_HELP = "A table with a text column, a file with a text on each line, or - for standard input."


@with_read_flags
def predict(
    model: Model,
    source: Annotated[str, typer.Argument(metavar="INPUT", help=_INPUT_HELP)],
    *,
    support: Support = None,
    precision: Precision = None,
    recall: Recall = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the words that drove each label.")] = False,
    as_json: Json = False,
    read: ReadFlags,
) -> None:
    """Label each row of INPUT with the model's classes and those of --support: any number, or none."""
    from vhaf.data.options import ReadOptions
    from vhaf.data.readers import stream_texts

    options = ReadOptions.parse(read, "read")
    texts = stream_texts(source, options)
    classifier = load_classifier(model, support, precision, recall, options)
    predictions: Iterator[Prediction]
    if source == "-" and sys.stdin.isatty():
        # Someone who types wants an answer after each line, not after a batch.
        predictions = chain.from_iterable(classifier.predict([text], explain) for text in texts)
    else:
        predictions = _with_progress(classifier.predict(texts, explain))
    _print(_noting_truncation(predictions), as_json)


def _print(predictions: Iterable["Prediction"], as_json: bool) -> None:
    try:
        for prediction in predictions:
            print(json.dumps(prediction.as_dict()) if as_json else _as_text(prediction), flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would flush once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _as_text(prediction: "Prediction") -> str:
    """One line of tab-separated cells: the labels, the text, and the explanation if there is one."""
    labels = ", ".join(f"{label} {prediction.scores[label]:.2f}" for label in prediction.labels)
    cells = [labels or "-", prediction.text]
    if prediction.explanation is not None:
        reasons = (
            f"{label}: " + ", ".join(f"{word['word']} {word['weight']:.0%}" for word in words)
            for label, words in prediction.explanation.items()
        )
        cells.append("; ".join(reasons))
    return "\t".join(printable(" ".join(cell.split())) for cell in cells)


def _noting_truncation(predictions: Iterator["Prediction"]) -> Iterator["Prediction"]:
    count = first = 0
    for number, prediction in enumerate(predictions, 1):
        if prediction.truncated:
            count, first = count + 1, first or number
        yield prediction
    if count:
        complain(f"note: rows so long that only their beginning was read: {count:,} (first: row {first:,})")


def _with_progress(predictions: Iterator["Prediction"]) -> Iterator["Prediction"]:
    # Results that scroll by on the terminal show the progress themselves, and would tear a bar.
    if not sys.stderr.isatty() or sys.stdout.isatty():
        yield from predictions
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("Labelling", BarColumn(), "{task.completed:,.0f} rows", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        yield from progress.track(predictions)
