"""`vhaf predict`."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tuning.commands.classifying import (
    Exact,
    Files,
    OptionalModel,
    Precision,
    Recall,
    Support,
    check_is_no_input,
    fastest,
    only_model,
    recipe_for,
    untrained,
    untrained_classifier,
    with_progress,
)
from tuning.commands.options import Force, Json
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.driver.signals import interruptible
from tuning.terminal import complain, printable, say
from vhaf.data.notes import quoted
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.data.inputs import Input
    from vhaf.data.options import ReadOptions
    from vhaf.prediction.classifier import Classifier
    from vhaf.prediction.export.recipe import ClassifierRecipe
    from vhaf.prediction.result import Prediction
    from vhaf.prediction.tables import Labelling

_INPUT_HELP = (
    "A table, a file with a text on each line, - for standard input, or a folder or bucket of files."
)


def _switch(name: str, purpose: str) -> Any:
    return typer.Option(name, help=purpose)


@with_read_flags
def predict(
    *,
    models: OptionalModel = None,
    source: Annotated[str, typer.Argument(metavar="INPUT", help=_INPUT_HELP)],
    support: Support = None,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="INPUT with its labels, as .csv, .tsv, .xlsx, .xlsm, .parquet or .jsonl; or a folder.",
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="0.7", help="One threshold for every class.")
    ] = None,
    top: Annotated[int | None, typer.Option(metavar="N", help="At most so many labels for a row.")] = None,
    precision: Precision = None,
    recall: Recall = None,
    scores: Annotated[bool, _switch("--scores", "With --out, add a column for each class's score.")] = False,
    sentences: Annotated[bool, _switch("--sentences", "Show the sentence behind each label.")] = False,
    explain: Annotated[bool, _switch("--explain", "Show the words that drove each label.")] = False,
    kind: Annotated[
        Literal["parquet", "csv", "jsonl", "xlsx"],
        typer.Option("--format", help="Of the files in a folder --out."),
    ] = "parquet",
    force: Force = False,
    exact: Exact = False,
    as_json: Json = False,
    read: ReadFlags,
) -> None:
    """Label each row of INPUT with the model's classes and those of --support: any number, or none.

    With no model yet, name your classes in a file: vhaf predict --classes classes.txt INPUT
    """
    from vhaf.data.writers import check_target, write_table
    from vhaf.prediction.classifier import check_choice
    from vhaf.prediction.tables import Labelling

    check_choice(threshold, top)
    if not (model := only_model(models)):
        if not (support or "descriptions" in read):
            raise InputError("give a MODEL and an INPUT; or, with no model yet, an INPUT and --classes FILE")
        if precision is not None or recall is not None:
            raise InputError("a precision or a recall needs a model of your own classes; try --threshold")
    if threshold is not None and (precision is not None or recall is not None):
        raise InputError(
            "--threshold replaces the thresholds that --precision or --recall would set; give one"
        )
    if out and as_json:
        raise InputError("--json prints, and --out writes; for JSON in a file, end --out in .jsonl")
    labelling = Labelling(threshold, top, explain, scores, sentences)
    if _is_distributed(source, out):
        if not model:
            raise InputError("a folder or a bucket needs a MODEL; without one, label one file into another")
        describe = partial(recipe_for, model, precision=precision, recall=recall)
        reader = partial(Files.read, read, support)
        _distribute(source, out, f".{kind}", reader, describe, labelling, exact=exact, force=force)
        return
    target = Path(out).expanduser() if out else None
    check_is_no_input(target, source, support, read)
    if target:
        check_target(target, force)
    files = Files.read(read, support, partial(_open, source, has_support=bool(support)))
    given = files.main
    column = quoted(given.table.columns[given.text_position])
    if given.has_unusual_header and not files.options.text_column:
        complain(f"note: the first row, {column}, is taken as a header")
    elif not (target or given.is_plain):
        complain(f"Took the text from {column}.")
    is_typed, is_to_a_sheet = (
        source == "-" and sys.stdin.isatty(),
        target and target.suffix.lower() == ".xlsx",
    )
    # A stream is kept where it is read twice: to check that it fits a sheet, or to find its language.
    if given.is_a_stream and (is_to_a_sheet or not (model or is_typed)):
        given = given.holding(list(given.table.whole_rows()))
    if model:
        classifier = fastest(recipe_for(model, files, precision, recall), exact=exact, explain=explain)
    else:
        classifier = _without_model(files, None if is_typed else given)
    if target:
        with interruptible(f"Interrupted. {target} was not written"):
            write_table(
                target, labelling.table(classifier, given, partial(_watched, is_printed=False)), force
            )
        say(f"{'' if given.is_plain else f'Took the text from {column}. '}The labelled rows are in {out}")
    elif is_typed:
        # Someone who types wants an answer after each line, not after a batch.
        _print(
            chain.from_iterable(labelling.predict(classifier, [text]) for text in given.texts()),
            labelling,
            as_json,
        )
    else:
        _print(_watched(labelling.predict(classifier, given.texts()), is_printed=True), labelling, as_json)


def _without_model(files: Files, given: "Input | None") -> "Classifier":
    """Before any text is `given`, the language is that of the classes."""
    support = files.support(())
    assert support
    own = (text for row in support["examples"] for text in (row["text"], *row["labels"]))
    detector = untrained(given.texts() if given else chain(own, support["descriptions"].values()))
    return untrained_classifier(detector, support)


def _open(source: str, options: "ReadOptions", *, has_support: bool) -> "Input":
    from vhaf.data.inputs import Input

    given = Input.open(source, options)
    if (
        given.is_plain
        and not has_support
        and (options.text_column not in (None, "text") or options.delimiter)
    ):
        raise InputError(
            f"{source} is read as a text on each line, and has no columns; end a table's name in .csv"
        )
    if not given.is_a_stream:
        given.count()
    return given


def _is_distributed(source: str, out: str | None) -> bool:
    """Wherever the input or the output is more than one file on this machine."""
    return (
        "://" in source
        or Path(source).expanduser().is_dir()
        or bool(out and ("://" in out or out.endswith("/")))
    )


def _distribute(
    source: str,
    out: str | None,
    suffix: str,
    read: Callable[..., Files],
    describe: Callable[[Files], "ClassifierRecipe"],
    labelling: "Labelling",
    *,
    exact: bool,
    force: bool,
) -> None:
    if not out or Path(out).suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"):
        raise InputError(
            "--out: a folder or a bucket is labelled into a folder; name one, and choose --format"
        )
    with interruptible("Interrupted. The same command goes on from here") as interruption:
        from tuning.record.folder import Folder
        from tuning.serving.distributed import label_files
        from tuning.serving.pieces import Job, input_files

        (folder, sizes), target = input_files(source), Folder.at(out)
        sizes = {
            name: size
            for name, size in sizes.items()
            if not f"{folder.path}/{name}".startswith(f"{target.path}/")
        }
        job = partial(Job, folder, target, labelling=labelling, suffix=suffix)
        files = read(lambda options: job(options).count(sizes))
        label_files(
            job(files.options), sizes, files.main, describe(files), interruption, exact=exact, force=force
        )


def _print(predictions: Iterable["Prediction"], labelling: "Labelling", as_json: bool) -> None:
    try:
        for prediction in predictions:
            print(
                json.dumps(prediction.as_dict()) if as_json else _as_text(prediction, labelling), flush=True
            )
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would flush once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _as_text(prediction: "Prediction", labelling: "Labelling") -> str:
    """One line of tab-separated cells: the labels, the text, and what else was asked for."""
    polarity = {label: f" ({own})" for label, own in (prediction.polarity or {}).items()}
    labels = ", ".join(
        f"{label} {prediction.scores[label]:.2f}{polarity.get(label, '')}" for label in prediction.labels
    )
    cells = [labels or "-", prediction.text, *labelling.reasons(prediction)]
    return "\t".join(printable(" ".join(cell.split())) for cell in cells)


def _watched(predictions: Iterator["Prediction"], *, is_printed: bool) -> Iterator["Prediction"]:
    count = first = 0
    for number, prediction in enumerate(with_progress(predictions, is_printed), 1):
        if prediction.truncated:
            count, first = count + 1, first or number
        yield prediction
    if count:
        complain(f"note: rows so long that only their beginning was read: {count:,} (first: row {first:,})")
