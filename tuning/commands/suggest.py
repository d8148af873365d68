"""`vhaf suggest`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tuning.commands.classifying import Files, Support, check_is_no_input, fastest, recipe_for, with_progress
from tuning.commands.options import Force, Model
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.driver.signals import interruptible
from tuning.terminal import complain, say
from vhaf.data.notes import quoted
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.data.inputs import Input
    from vhaf.data.options import ReadOptions
    from vhaf.data.writers.output import OutputTable
    from vhaf.prediction.suggesting import PoolRow, Suggestion

_MOST_ROWS = 5_000
_MOST_COMPARED, _LARGEST_NEIGHBOUR = 10_000, 20e6  # labelled texts, and bytes
_MOSTLY = 2 / 3


@with_read_flags
def suggest(
    model: Model,
    source: Annotated[str, typer.Argument(metavar="POOL", help="A table or a text file of unlabelled rows.")],
    *,
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="An .xlsx, .csv, .tsv, .parquet or .jsonl file.", show_default=False
        ),
    ],
    rows: Annotated[int, typer.Option(metavar="N", min=1, max=_MOST_ROWS, help="How many to choose.")] = 100,
    support: Support = None,
    force: Force = False,
    read: ReadFlags,
) -> None:
    """Choose the rows of POOL to label next, and write them with an empty column `labels`."""
    from vhaf.data.inputs import Input
    from vhaf.data.keys import sentence_keys
    from vhaf.data.suggestions import AT_RANDOM
    from vhaf.data.writers import check_target, write_table
    from vhaf.prediction import suggesting
    from vhaf.prediction.classifier import parts_of

    check_is_no_input(target := out.expanduser(), source, support, read)
    check_target(target, force)
    files = Files.read(read, support, partial(Input.open, source))
    given, classifier = files.main, fastest(recipe_for(model, files, None, None), exact=False)
    known = set(parts_of(classifier)[1].keys_R.tolist())
    with interruptible(f"Interrupted. {out} was not written"):
        labelled = _labelled_beside(target, given, files.options, known)
        taken = known.union(sentence_keys(labelled).tolist())
        pool = suggesting.candidates(_unlabelled(given, labelled), taken)
        watch = partial(with_progress, is_printed=False)
        chosen = pool and suggesting.suggest(classifier, pool, rows, labelled[:_MOST_COMPARED], watch)
        if not chosen:
            raise InputError(f"{source} has no row with text that is not labelled already")
        write_table(target, _table(given, chosen), force)
    drawn = sum(each.reason == AT_RANDOM for each in chosen)
    if len(chosen) < rows:
        complain(f"note: only {len(chosen):,} rows are neither labelled nor nearly the same as another")
    if not given.is_plain:
        say(f"Took the text from {quoted(given.table.columns[given.text_position])}.")
    say(
        f"{len(chosen):,} rows are in {out}. Only the {drawn:,} {AT_RANDOM} can be used for testing, "
        "because the others were picked for being hard."
    )
    example = "food#positive; price#negative" if classifier.has_polarity else "food; price"
    say(f"Fill in `labels`, as in `{example}`. Write `none` for no class, since blank rows are left out.")


def _labelled_beside(target: Path, given: "Input", options: "ReadOptions", known: set[int]) -> list[str]:
    """In the target's folder: earlier suggestions, and the model's own files, of which it has only keys."""
    from vhaf.data.inputs import Input
    from vhaf.data.keys import sentence_keys
    from vhaf.data.sources import data_entries
    from vhaf.data.suggestions import suggestion_columns

    found: list[str] = []
    for path in data_entries(target.parent, options):
        if (
            path.is_file()
            and path.stat().st_size < _LARGEST_NEIGHBOUR
            and path.resolve() not in (given.table.path.resolve(), target.resolve())
        ):
            with suppress(InputError):
                texts = list((file := Input.open(path, options)).texts())
                seen = [
                    text
                    for text, key in zip(texts, sentence_keys(texts).tolist(), strict=True)
                    if key in known
                ]
                found += texts if suggestion_columns(file.table) or 2 * len(seen) > len(texts) else seen
    return list(dict.fromkeys(found))


def _unlabelled(given: "Input", labelled: list[str]) -> Iterator["PoolRow"]:
    """The others go into `labelled`. A column of labels that is mostly filled holds predictions."""
    from vhaf.data.columns import LABELS
    from vhaf.prediction.suggesting import PoolRow

    table = given.table
    columns = [at for at in LABELS.matches(table.columns) if LABELS.is_certain(table.columns[at])][:1]
    filled = (
        Counter(cell not in (None, "", []) for _, (cell,) in table.rows(columns)) if columns else Counter()
    )
    if filled[True] > _MOSTLY * filled.total():
        complain(
            f"note: {quoted(table.columns[columns.pop()])} is mostly filled, so it is not taken as labels"
        )
    for number, cells in table.whole_rows():
        text = given.text_of(number, cells[given.text_position])
        if not (columns and cells[columns[0]] not in (None, "", [])):
            yield PoolRow(number, text, cells)
        elif len(labelled) < _MOST_COMPARED:
            labelled.append(text)


def _table(given: "Input", chosen: list["Suggestion"]) -> "OutputTable":
    """In the pool's order, so that someone who labels only the top still gets rows of every kind."""
    import pyarrow as pa

    from vhaf.data.columns import plain_name
    from vhaf.data.suggestions import GUESS, REASON
    from vhaf.data.writers.output import OutputTable

    def guess(each: "Suggestion") -> str:
        polarity = {name: f"#{own}" for name, own in (each.guess.polarity or {}).items()}
        return "; ".join(name + polarity.get(name, "") for name in each.guess.labels) or "none"

    added, chosen = ["labels", GUESS, REASON], sorted(chosen, key=lambda each: each.row.number)
    source = given.holding([(each.row.number, each.row.cells) for each in chosen]).table
    names = [
        f"earlier_{name}" if plain_name(name) in map(plain_name, added) else name for name in source.columns
    ]
    rows = ((each.row.number, [*each.row.cells, None, guess(each), each.reason]) for each in chosen)
    return OutputTable(replace(source, columns=names), dict.fromkeys(added, pa.string()), rows)
