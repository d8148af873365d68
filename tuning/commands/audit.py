"""`vhaf audit`."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tuning.commands.options import Added, Force, study_with_flags
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.driver.signals import interruptible
from tuning.terminal import complain, say
from vhaf.data.notes import Notes, counted, quoted, some
from vhaf.errors import InputError

if TYPE_CHECKING:
    from tuning.studies.study import Study
    from vhaf.data.origins import Origin
    from vhaf.data.row_split import RowSplit
    from vhaf.data.writers.output import OutputTable
    from vhaf.metrics.doubts import Doubt

_MOST_ROWS = 2_000


@with_read_flags
def audit(
    location: Annotated[
        str, typer.Argument(metavar="DIR", help="A finished search of your own classes, or such a model.")
    ],
    *,
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="An .xlsx, .csv, .tsv, .parquet or .jsonl file.", show_default=False
        ),
    ],
    data: Annotated[
        str | None, typer.Option("--data", metavar="DATA", help="The labelled rows. Default: the search's.")
    ] = None,
    added: Added = None,
    rows: Annotated[int, typer.Option(metavar="N", min=1, max=_MOST_ROWS, help="The most to list.")] = 100,
    force: Force = False,
    read: ReadFlags,
) -> None:
    """List the rows whose labels may be wrong, surest first, in a sheet that the next search learns from."""
    from vhaf.data.audit_sheets import CORRECTED, MOST_BYTES, PROPOSED
    from vhaf.data.origins import origins
    from vhaf.data.readers import Reader
    from vhaf.data.row_split import RowSplit
    from vhaf.data.writers import check_target, write_table
    from vhaf.prediction.manifest import read_manifest

    check_target(target := out.expanduser(), force)
    with interruptible(f"Interrupted. {out} was not written"), _opened(location) as (model, searched):
        if not read_manifest(model).own:
            raise InputError(f"{location} was trained on episodes and knows no classes; use vhaf search own")
        study = _study(searched, data, added, read)
        parsed: dict[Path, Any] = {}
        reader = Reader(study.read, keeps_unlabelled=True, parsed=parsed)
        split = RowSplit.read(study.data, study.split, reader, study.added)
        _check_is_no_input(target, parsed)
        doubts = [each for each in _doubts(model, study, split) if each.text not in split.corrections]
        say(f"Judged {len(split.all_rows):,} rows, each by a model that did not train on it.")
        if split.corrections:
            say(f"Passed over the {len(split.corrections):,} that you have settled in an earlier sheet.")
        if not (listed := doubts[:rows]):
            say(f"No label is in doubt, so {out} was not written.")
            return
        places = origins({each.text for each in listed}, parsed, study.read.corrections)
        write_table(target, _table(target, listed, places), force)
    more = f" --rows would list {len(doubts) - rows:,} more." * (len(doubts) > rows)
    say(f"Wrote {counted(len(listed), 'doubtful row')} to {out}, surest first.{more}")
    say(
        f"Where a row is wrong, fill in `{CORRECTED}`: copy `{PROPOSED}`, or write all its labels, "
        "or `none`. A blank changes nothing. Leave your own files as they are."
    )
    earlier = [] if study.read.corrections in (None, "none") else [str(study.read.corrections)]
    flag = shlex.join(["--corrections", ",".join([*earlier, str(out)])])
    say(f"The next search takes the sheet if it lies beside the data, and otherwise with {flag}")
    if target.stat().st_size > MOST_BYTES:
        complain(
            f"warning: a search takes no sheet over {MOST_BYTES:,} bytes; delete the rows you leave blank"
        )


@contextmanager
def _opened(location: str) -> Iterator[tuple[Path, "Study | None"]]:
    """The model's folder, and the study of the search whose winner it is."""
    from tuning.record.contents import download_model
    from tuning.record.folder import Folder
    from tuning.record.record import BEST, SEARCH, Record
    from vhaf.prediction.manifest import MANIFEST, locate

    places = () if location.startswith("models:/") else (location, re.sub(rf"(^|/){BEST}/*$", "", location))
    if not (search := next((each for each in map(Folder.at, places) if each.exists(SEARCH)), None)):
        if not ((model := locate(location).folder) / MANIFEST).is_file():
            raise InputError(f"{location} is neither a search nor a model: it has no {SEARCH} or {MANIFEST}")
        yield model, None
        return
    study, best = Record.open(search).study, search / BEST
    if not best.exists(MANIFEST):
        raise InputError(f"{search} has no winner yet; let the search finish")
    with tempfile.TemporaryDirectory(prefix="vhaf-audit-") as scratch:
        if not best.on_disk:
            download_model(best, Path(scratch))
        yield best.on_disk or Path(scratch), study


def _study(searched: "Study | None", data: str | None, added: list[str] | None, read: ReadFlags) -> "Study":
    """The data is read as the search read it, unless a flag says otherwise."""
    from vhaf.data.sources import locate

    if not searched:
        if not data:
            raise InputError("--data: a model does not know its files; name the labelled rows")
        return study_with_flags("own", None, read, data=data, added=added or None)
    options = searched.read.but(read)
    try:
        locate(data or searched.data, options, Notes())
    except InputError as error:
        raise InputError(f"--data: {error}" if data else f"the search's data: {error}, with --data") from None
    return searched.but(data=data or searched.data, added=added or searched.added, read=options.model_dump())


def _check_is_no_input(target: Path, files: Iterable[Path]) -> None:
    """Even with --force."""
    from vhaf.data.audit_sheets import has_corrections

    if target.exists() and (any(map(target.samefile, files)) or has_corrections(target)):
        raise InputError(f"{target} holds your labels, which would be lost; write to another file")


def _doubts(model: Path, study: "Study", split: "RowSplit") -> list["Doubt"]:
    from tuning.tasks.own import OwnTask
    from vhaf.data.cells import folded
    from vhaf.metrics.doubts import doubts_about, probabilities
    from vhaf.prediction.manifest import read_manifest
    from vhaf.prediction.model_folder import read_fitted
    from vhaf.training.leaving_out import folds_to_train, with_all_left_out

    manifest, fitted, rows = read_manifest(model), read_fitted(model), split.all_rows
    assert manifest.own
    known, named = ({folded(name): name for name in each} for each in (manifest.own.classes, rows.classes))
    if lacking := [quoted(named[key]) for key in named if key not in known]:
        raise InputError(f"the model lacks the classes {some(lacking)}; search on this data first")
    rows = rows.of_classes([named.get(key, name) for key, name in known.items()])
    if absent := [known[key] for key in known if key not in named]:
        rows = rows.unsettled_for(absent)
    if folds := folds_to_train(fitted, rows):
        due = sum(int(each.sum()) for each in folds)
        say(f"Training {counted(len(folds), 'model')} to judge the {due:,} rows that were never left out.")
    if rows.polarities and fitted.left_out.polarity_RN3 is None:
        complain("note: the model has not learnt polarities, so it judges only the classes")
    batches = min(manifest.provenance.episodes, OwnTask(study, split).settled().study.asha.max_episodes)
    return doubts_about(rows, *probabilities(with_all_left_out(model, fitted, rows, study.episode, batches)))


def _table(target: Path, doubts: Sequence["Doubt"], origins: Mapping[str, "Origin"]) -> "OutputTable":
    from vhaf.data.audit_sheets import CORRECTED, PRESENT, PROPOSED, TEXT, as_cell
    from vhaf.data.columns import plain_name
    from vhaf.data.formats.table import Rows, Table
    from vhaf.data.writers.output import OutputTable

    ours = ["file", "row", TEXT, PRESENT, PROPOSED, CORRECTED, "doubted_because"]
    theirs = list(dict.fromkeys(name for each in origins.values() for name in each.cells))
    common = os.path.commonpath([each.path.absolute().parent for each in origins.values()])

    def cells(doubt: "Doubt") -> list[object]:
        path, number, own = origins[doubt.text]
        labels = as_cell(doubt.present), as_cell(doubt.proposed), None
        place = path.absolute().relative_to(common).as_posix(), number
        return [*place, doubt.text, *labels, doubt.reason, *map(own.get, theirs)]

    def rows(positions: Sequence[int]) -> Rows:
        return ((number, [row[at] for at in positions]) for number, row in enumerate(map(cells, doubts), 2))

    names = [f"own_{name}" if plain_name(name) in map(plain_name, ours) else name for name in theirs]
    table = Table(target, [*ours, *names], rows)
    return OutputTable(table, {}, table.whole_rows())
