"""What the commands that run a classifier share: their files, and the classifier that they describe."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from tuning.commands.reading import SUPPORT_PREFIX, ReadFlags
from tuning.terminal import complain
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.data.options import ReadOptions
    from vhaf.export.recipe import ClassifierRecipe
    from vhaf.prediction.classifier import Classifier

Support = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE",
        help="Examples or names of new classes. A further file says nothing of the other's classes.",
    ),
]
Precision = Annotated[
    float | None, typer.Option(metavar="0.9", help="Set each class's threshold for this precision.")
]
Recall = Annotated[
    float | None, typer.Option(metavar="0.9", help="Set each class's threshold for this recall.")
]
Exact = Annotated[bool, typer.Option("--exact", help="Compute in float32, not in the fastest way.")]

Read = TypeVar("Read")


@dataclass
class Files:
    """Reads a command's files. A flag holds for each file that it fits, and must fit one."""

    read: ReadFlags
    _unfit: list[tuple[set[str], Callable[[], object]]] = field(default_factory=list)  # and a strict reading

    def options(self, *, of_support: bool = False) -> "ReadOptions":
        from vhaf.data.options import ReadOptions

        own = {
            key.removeprefix(SUPPORT_PREFIX): value
            for key, value in self.read.items()
            if key.startswith(SUPPORT_PREFIX)
        }
        shared = {key: value for key, value in self.read.items() if not key.startswith(SUPPORT_PREFIX)}
        return ReadOptions.parse(shared | own if of_support else shared, "read")

    def open(
        self, source: str, read: Callable[[Path, "ReadOptions"], Read], *, is_support: bool = False
    ) -> Read:
        from vhaf.data.per_file import read_where_they_fit

        path, options = Path(source).expanduser(), self.options(of_support=is_support)
        found, aside = read_where_they_fit(path, options, lambda fitting: read(path, fitting))
        if is_support and any(SUPPORT_PREFIX + name in self.read for name in aside):
            read(path, options)  # for its error
        self._unfit.append((set(aside), lambda: read(path, options)))
        return found

    def check_flags_were_used(self) -> None:
        if self._unfit and set.intersection(*(names for names, _ in self._unfit)):
            self._unfit[0][1]()

    def support(self, sources: Sequence[str] | None, known: Sequence[str]) -> dict[str, Any] | None:
        from vhaf.data.cells import folded
        from vhaf.data.notes import quoted, some
        from vhaf.data.readers import read_descriptions
        from vhaf.prediction.files import read_support_file, support_of

        described = self.options().descriptions
        if not (sources or described):
            return None
        files = [self.open(source, read_support_file, is_support=True) for source in sources or ()]
        descriptions = (
            Files(self.read).open(described, read_descriptions, is_support=True) if described else {}
        )
        where = " and ".join(sources or [str(described)])
        support = support_of(files, descriptions, known, where)
        named = {folded(name) for row in support["examples"] for name in row["labels"]}
        extra = [quoted(name) for name in descriptions if folded(name) not in {*named, *map(folded, known)}]
        if extra and sources:
            complain(f"note: these are classes too, known by their description alone: {some(extra)}")
        if known and not extra and named <= set(map(folded, known)):
            complain(f"note: the model knows every class of {where}, so that changes nothing")
        return support


def recipe_for(
    model: str,
    sources: Sequence[str] | None,
    precision: float | None,
    recall: float | None,
    files: Files,
    *,
    needs_classes: bool = True,
) -> "ClassifierRecipe":
    """The files come first: a mistake in one should not have to wait for the model to load."""
    from vhaf.export.recipe import ClassifierRecipe
    from vhaf.export.runtime import is_export
    from vhaf.storage.manifest import locate, read_manifest

    folder, fixed = locate(model)
    if is_export(folder):
        if sources or files.options().descriptions or precision is not None or recall is not None:
            raise InputError(f"{model} is an export, whose classes and thresholds are fixed; use its model")
        files.check_flags_were_used()
        return ClassifierRecipe(folder)
    own = read_manifest(folder).own
    support = files.support(sources, own.classes if own else ()) or fixed
    files.check_flags_were_used()
    if needs_classes and not (own or support):
        raise InputError(
            f"--support: {model} was trained on episodes and knows no classes; give examples of yours"
        )
    return ClassifierRecipe(folder, support, precision, recall)


def fastest(recipe: "ClassifierRecipe", *, exact: bool, explain: bool = False) -> "Classifier":
    def tell() -> None:
        if sys.stderr.isatty():
            complain("Preparing this classifier, once")

    return recipe.fastest(exact=exact, explain=explain, on_wait=tell)
