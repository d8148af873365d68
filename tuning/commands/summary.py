"""`vhaf summary`."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tuning.commands.options import Force, Json
from tuning.commands.reading import ReadFlags, with_read_flags
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.data.rows import Rows
    from vhaf.prediction.opinions import Opinions


@with_read_flags
def summary(
    source: Annotated[Path, typer.Argument(metavar="TABLE", help="What `vhaf predict --out` wrote.")],
    *,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare the groups that this column names.")
    ] = None,
    per: Annotated[
        Literal["day", "week", "month", "quarter", "year"] | None,
        typer.Option(help="Look for changes from one period to the next."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="MODEL", help="The model that tagged TABLE. Its errors correct the shares."
        ),
    ] = None,
    labelled: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Labelled rows that the model has not learnt from. They correct the shares."
        ),
    ] = None,
    date_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of the dates for --per.")
    ] = None,
    date_format: Annotated[
        str | None,
        typer.Option(
            metavar="DD/MM/YYYY", help="The order of day, month and year, where the dates leave it open."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page. Default: TABLE's name with .summary.html.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    read: ReadFlags,
) -> None:
    """Say what changed in the complaints about each aspect, and write a page with trends and examples."""
    from tuning.report.opinions import Report
    from tuning.report.opinions_screen import screen
    from vhaf.data.options import ReadOptions
    from vhaf.data.questions import asking
    from vhaf.data.readers import read_rows
    from vhaf.metrics.opinion_summary import Counts
    from vhaf.outputs import check_free, new_output
    from vhaf.prediction.opinions import read_opinions

    if out and not (out.suffix.lower() == ".html" and out.expanduser().parent.is_dir()):
        raise InputError(f"--out: {out} must end in .html, and lie in a folder that exists")
    if (date_column or date_format) and not per:
        raise InputError("--date-column and --date-format are for counting by period; add --per month")
    if page := out or (None if as_json else source.with_suffix(".summary.html")):
        check_free(page.expanduser(), force)

    def files(more: Any) -> tuple["Opinions", "Rows | None"]:
        flags = {"by": by, "date_column": date_column, "date_format": date_format} | read | more
        group, dates = flags.pop("by"), (flags.pop("date_column"), flags.pop("date_format"))
        options = ReadOptions.parse(flags, "read")
        opinions = read_opinions(source.expanduser(), options, group, per, *dates)
        return opinions, read_rows(labelled, options) if labelled else None

    opinions, rows = asking(files)
    errors = None
    if model or labelled:
        from vhaf.metrics.tag_errors import tag_errors

        errors = tag_errors(opinions, model, rows)
    found = {"by": by, "per": per} | Counts(opinions, errors).summary()
    report = Report(source.name, found)
    if page:
        with new_output(page.expanduser(), force) as partial:
            partial.write_bytes(report.page().encode(errors="replace"))
    print(json.dumps(found) if as_json else "\n".join(screen(report, page, *shutil.get_terminal_size())))
