"""`vhaf suggest`."""

import shutil
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tuning.commands.classifying import (
    Files,
    OptionalModel,
    Support,
    check_is_no_input,
    fastest,
    only_model,
    recipe_for,
    untrained,
    untrained_classifier,
    with_progress,
)
from tuning.commands.options import Force
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.driver.signals import interruptible
from tuning.terminal import complain, one_line, say
from vhaf.data.notes import quoted
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.data.inputs import Input
    from vhaf.data.options import ReadOptions
    from vhaf.data.writers.output import OutputTable
    from vhaf.models.detector import Detector
    from vhaf.prediction.classifier import Classifier
    from vhaf.prediction.suggesting import PoolRow, Suggestion

_MOST_ROWS = 5_000
_MOST_COMPARED, _LARGEST_NEIGHBOUR = 10_000, 20e6  # labelled texts, and bytes
_MOSTLY = 2 / 3
_QUICKLY_READ = 200_000  # bytes of text, which an encoder reads in some ten seconds on one core
_SHORTEST_EXAMPLE = 30

_watch = partial(with_progress, is_printed=False)


@with_read_flags
def suggest(
    *,
    models: OptionalModel = None,
    source: Annotated[str, typer.Argument(metavar="POOL", help="A table or a text file of unlabelled rows.")],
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
    """Choose the rows of POOL to label next, and write them with an empty column `labels`.

    With no model yet, name your classes with --classes. With no classes either, it shows the themes of POOL.
    """
    from vhaf.data.inputs import Input
    from vhaf.data.keys import sentence_keys
    from vhaf.data.writers import check_target, write_table
    from vhaf.prediction import suggesting
    from vhaf.prediction.classifier import parts_of

    model = only_model(models)
    check_is_no_input(target := out.expanduser(), source, support, read)
    with suppress(OSError):  # the first sheet begins the folder of labelled files
        target.parent.mkdir(exist_ok=True)
    check_target(target, force)
    files = Files.read(read, support, partial(Input.open, source))
    given = files.main
    classifier = fastest(recipe_for(model, files, None, None), exact=False) if model else None
    known = set(parts_of(classifier)[1].keys_R.tolist()) if classifier else set()
    with interruptible(f"Interrupted. {out} was not written"):
        labelled = _labelled_beside(target, given, files.options, known)
        taken = known.union(sentence_keys(labelled).tolist())
        pool = suggesting.candidates(_unlabelled(given, labelled), taken)
        compared = labelled[:_MOST_COMPARED]
        if pool and classifier:
            chosen = suggesting.suggest(classifier, pool, rows, compared, _watch)
        else:
            chosen = _without_model(files, pool, rows, compared) if pool else []
        if not chosen:
            raise InputError(f"{source} has no row with text that is not labelled already")
        write_table(target, _table(given, chosen), force)
    if len(chosen) < rows:
        complain(f"note: only {len(chosen):,} rows are neither labelled nor nearly the same as another")
    if not given.is_plain:
        say(f"Took the text from {quoted(given.table.columns[given.text_position])}.")
    _say_what_is_next(chosen, out, classifier)


def _without_model(
    files: Files, pool: list["PoolRow"], count: int, labelled: list[str]
) -> list["Suggestion"]:
    from vhaf.prediction import suggesting
    from vhaf.prediction.junk import is_junk

    support, detector = files.support(()), untrained(row.text for row in pool)
    pool = [row for row in pool if not is_junk(row.text, detector.encoder.reader)]
    ends = list(accumulate(len(row.text.encode(errors="replace")) for row in pool))
    quick = bisect(ends, _QUICKLY_READ) + 1
    if not (support and pool):
        _say_themes(detector, [row.text for row in pool[:quick]], is_sample=quick < len(pool))
        return suggesting.draw(pool, count, labelled)
    classifier = untrained_classifier(detector, support)
    labelled = [*labelled, *(row["text"] for row in support["examples"])][:_MOST_COMPARED]
    return suggesting.suggest(classifier, pool[: max(quick, 2 * count)], count, labelled, _watch)


def _say_themes(detector: "Detector", texts: list[str], *, is_sample: bool) -> None:
    from rich.cells import cell_len, set_cell_size

    from vhaf.prediction.themes import themes_of

    if not (themes := themes_of(detector, texts)):
        complain("note: the rows are too few to find themes in")
        return
    words = [one_line(", ".join(theme.words)) or "(no typical word)" for theme in themes]
    width = max(map(cell_len, words))
    room = max(shutil.get_terminal_size((120, 0)).columns - width - 10, _SHORTEST_EXAMPLE)
    say(f"Themes in {'a sample of ' * is_sample}{len(texts):,} different rows. A row can have several.\n")
    say(f"  Rows  {'Typical words':{width}}  Example")
    for theme, own in zip(themes, words, strict=True):
        example = one_line(" ".join(theme.example.split()))
        example = example if cell_len(example) <= room else f"{set_cell_size(example, room - 1)}…"
        say(f"{len(theme.rows) / len(texts):6.1%}  {set_cell_size(own, width)}  {example}")
    say(
        "\nWrite your classes into a file, one on each line, and try them with `vhaf predict --classes FILE`."
    )


def _say_what_is_next(chosen: list["Suggestion"], out: Path, classifier: "Classifier | None") -> None:
    from vhaf.data.suggestions import AT_RANDOM

    if (drawn := sum(each.reason == AT_RANDOM for each in chosen)) == len(chosen):
        say(f"{len(chosen):,} rows, {AT_RANDOM}, are in {out}.")
    else:
        say(
            f"{len(chosen):,} rows are in {out}. Only the {drawn:,} {AT_RANDOM} can be used for testing, "
            "because the others were picked."
        )
    example = "food#positive; price#negative" if classifier and classifier.has_polarity else "food; price"
    say(f"Fill in `labels`, as in `{example}`. Write `none` for no class, since blank rows are left out.")
    if not classifier:
        say("Then give the file, or its folder, to `vhaf search own --data`.")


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

    def guess(each: "Suggestion") -> list[str]:
        if not each.guess:
            return []
        polarity = {name: f"#{own}" for name, own in (each.guess.polarity or {}).items()}
        return ["; ".join(name + polarity.get(name, "") for name in each.guess.labels) or "none"]

    added, chosen = ["labels", GUESS, REASON], sorted(chosen, key=lambda each: each.row.number)
    source = given.holding([(each.row.number, each.row.cells) for each in chosen]).table
    names = [
        f"earlier_{name}" if plain_name(name) in map(plain_name, added) else name for name in source.columns
    ]
    rows = ((each.row.number, [*each.row.cells, None, *guess(each), each.reason]) for each in chosen)
    if not chosen[0].guess:
        added.remove(GUESS)
    return OutputTable(replace(source, columns=names), dict.fromkeys(added, pa.string()), rows)
