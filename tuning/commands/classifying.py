"""What the commands that run a classifier share: their files, and the classifier that they describe."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TextIO

import typer

from tuning.commands.reading import FLAGS, SUPPORT_PREFIX, ReadFlags
from tuning.terminal import complain
from vhaf.data.notes import quoted, some
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.data.options import ReadOptions
    from vhaf.models.detector import Detector
    from vhaf.prediction.classifier import Classifier
    from vhaf.prediction.export.recipe import ClassifierRecipe
    from vhaf.prediction.files import SupportFile
    from vhaf.prediction.result import Prediction

_LANGUAGE_ROWS = 20_000

Support = Annotated[
    list[str] | None,
    typer.Option(
        "--support",
        "--classes",
        metavar="FILE",
        help="Examples or names of new classes. A further file says nothing of the other's classes.",
    ),
]
# A list, because only that can be left out before another argument.
OptionalModel = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="MODEL",
        help="A model folder, or a URI such as models:/vhaf@champion. Without one, an untrained encoder.",
        show_default=False,
    ),
]
Precision = Annotated[
    float | None, typer.Option(metavar="0.9", help="Set each class's threshold for this precision.")
]
Recall = Annotated[
    float | None, typer.Option(metavar="0.9", help="Set each class's threshold for this recall.")
]
Exact = Annotated[bool, typer.Option("--exact", help="Compute in float32 with PyTorch, never in int8.")]


@dataclass(frozen=True)
class Files:
    """A command's files, read. A flag holds for all of them, and its --support-… form wins for those."""

    main: Any
    sources: Sequence[str]  # of --support
    examples: list["SupportFile"]
    descriptions: dict[str, str]
    options: "ReadOptions"  # of the main file

    @classmethod
    def read(
        cls,
        flags: ReadFlags,
        sources: Sequence[str] | None,
        main: Callable[["ReadOptions"], Any] | None = None,
    ) -> Self:
        from vhaf.data.questions import asking

        stray = [key for key in flags if key.startswith(SUPPORT_PREFIX)]
        if stray and not (sources or "descriptions" in flags):
            raise InputError(f"--{stray[0].replace('_', '-')} is for a support file, and there is none")
        return asking(lambda more: cls._read(flags | dict(more), sources or (), main))

    @classmethod
    def _read(
        cls, flags: ReadFlags, sources: Sequence[str], main: Callable[["ReadOptions"], Any] | None
    ) -> Self:
        from vhaf.data.options import ReadOptions
        from vhaf.data.questions import Answer, Question
        from vhaf.data.readers import read_descriptions
        from vhaf.prediction.files import read_support_file

        own = {
            key.removeprefix(SUPPORT_PREFIX): flags[key] for key in flags if key.startswith(SUPPORT_PREFIX)
        }
        shared = ReadOptions.parse({key: flags[key] for key in flags.keys() & FLAGS.keys()}, "read")
        found, options = main and main(shared), shared.but(own)
        try:
            examples = [read_support_file(Path(source).expanduser(), options) for source in sources]
            descriptions = read_descriptions(options.descriptions, options) if options.descriptions else {}
        except Question as question:
            answers = (
                Answer({SUPPORT_PREFIX + key: value for key, value in answer.options.items()}, answer.when)
                for answer in question.answers
            )
            raise Question(question.cause, *answers) from None
        return cls(found, sources, examples, descriptions, shared)

    def support(self, known: Sequence[str]) -> dict[str, Any] | None:
        from vhaf.data.cells import folded
        from vhaf.prediction.files import support_of

        sources, descriptions = self.sources, self.descriptions
        if not (sources or self.options.descriptions):
            return None
        where = " and ".join(sources or [str(self.options.descriptions)])
        support = support_of(self.examples, descriptions, known, where)
        named = {folded(name) for row in support["examples"] for name in row["labels"]}
        extra = [quoted(name) for name in descriptions if folded(name) not in {*named, *map(folded, known)}]
        if extra and sources:
            complain(f"note: these are classes too, known by their description alone: {some(extra)}")
        if known and not extra and named <= set(map(folded, known)):
            complain(f"note: the model knows every class of {where}, so that changes nothing")
        return support


def check_is_no_input(
    target: Path | None, source: str, support: Sequence[str] | None, flags: ReadFlags
) -> None:
    """Under any name or link, and even with --force. Without a `target`, the output is standard output."""

    def status(place: Path | TextIO) -> os.stat_result | None:
        with suppress(OSError, ValueError):
            return place.stat() if isinstance(place, Path) else os.fstat(place.fileno())
        return None

    named = (flags[key] for key in flags if key.endswith(("descriptions", "class_names")))
    written = status(target or sys.stdout)
    for name in (source, *(support or ()), *named) if written and stat.S_ISREG(written.st_mode) else ():
        given = status(sys.stdin if name == "-" else Path(name).expanduser())
        if written and given and os.path.samestat(written, given):
            raise InputError(
                f"{target or 'the output'} would replace the input {name}; write to another file"
            )


def only_model(given: Sequence[str] | None) -> str | None:
    if given and len(given) > 1:
        raise InputError(
            f"expected a model and one input, but {some(map(quoted, given))} stand before the input"
        )
    return given[0] if given else None


def recipe_for(
    model: str, files: Files, precision: float | None, recall: float | None, *, needs_classes: bool = True
) -> "ClassifierRecipe":
    """The files come first: a mistake in one should not have to wait for the model to load."""
    from vhaf.prediction.export.recipe import ClassifierRecipe
    from vhaf.prediction.export.runtime import is_export
    from vhaf.prediction.manifest import locate, read_manifest

    folder, fixed = locate(model)
    if is_export(folder):
        if files.sources or files.options.descriptions or precision is not None or recall is not None:
            raise InputError(f"{model} is an export, whose classes and thresholds are fixed; use its model")
        return ClassifierRecipe(folder)
    own = read_manifest(folder).own
    support = files.support(own.classes if own else ()) or fixed
    if needs_classes and not (own or support):
        raise InputError(
            f"--support: {model} was trained on episodes and knows no classes; give examples of yours"
        )
    return ClassifierRecipe(folder, support, precision, recall)


def fastest(recipe: "ClassifierRecipe", *, exact: bool, explain: bool = False) -> "Classifier":
    def tell() -> None:
        if sys.stderr.isatty():
            complain("Preparing this classifier, once")

    classifier = recipe.fastest(exact=exact, explain=explain, on_wait=tell)
    warn_of_unpromised(recipe, classifier.unpromised)
    return classifier


def untrained(texts: Iterable[str]) -> "Detector":
    """In place of a model: the encoder for the language of these texts."""
    from vhaf.prediction.untrained import encoder_for, untrained_detector

    encoder = encoder_for(list(islice(texts, _LANGUAGE_ROWS)))
    complain(f"With no model, the rows are read by {encoder}, untrained.")
    return untrained_detector(encoder)


def untrained_classifier(detector: "Detector", support: dict[str, Any]) -> "Classifier":
    from vhaf.prediction.classifier import parts_of
    from vhaf.prediction.model import Model

    classifier = Model(detector).with_support(**support)
    if not parts_of(classifier)[1].examples_N.all():
        complain(  # as benchmarks/own_classes/first_rows.py measures it
            "warning: tags from names alone are rough. Over nine public corpora, 4 in 10 were wrong "
            "(from 1 to 8, by corpus), and they missed 3 in 4 of the true labels."
        )
    return classifier


def warn_of_unpromised(recipe: "ClassifierRecipe", unpromised: Sequence[str]) -> None:
    if unpromised:
        # An export does not say which of the two it was made for.
        measure = "recall" if recipe.recall else "precision" if recipe.precision else "precision or recall"
        complain(
            f"warning: the held-out rows are too few, or too often wrong, to promise that {measure} for "
            f"{some(map(quoted, unpromised), 20)}. These classes get a cautious threshold, but may fall short"
        )


def with_progress(predictions: Iterator["Prediction"], is_printed: bool) -> Iterator["Prediction"]:
    # Results that scroll by on the terminal show the progress themselves, and would tear a bar.
    if not sys.stderr.isatty() or (is_printed and sys.stdout.isatty()):
        yield from predictions
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("Labelling", BarColumn(), "{task.completed:,.0f} rows", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        yield from progress.track(predictions)
