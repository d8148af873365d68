"""`vhaf summary`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tuning.commands.options import Force, Json
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import one_line
from vhaf.data.notes import quoted
from vhaf.errors import InputError


@with_read_flags
def summary(
    source: Annotated[Path, typer.Argument(metavar="TABLE", help="What `vhaf predict --out` wrote.")],
    *,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also count for each of its values.")
    ] = None,
    per: Annotated[
        Literal["day", "week", "month", "quarter", "year"] | None,
        typer.Option(help="Also count for each period."),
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
    """Count the rows that praise and criticise each aspect, and write a page with a chart and examples."""
    from tuning.report.pages import rendered
    from vhaf.data.options import ReadOptions
    from vhaf.data.questions import asking
    from vhaf.outputs import check_free, new_output
    from vhaf.prediction.opinions import count_opinions

    if out and not (out.suffix.lower() == ".html" and out.expanduser().parent.is_dir()):
        raise InputError(f"--out: {out} must end in .html, and lie in a folder that exists")
    if (date_column or date_format) and not per:
        raise InputError("--date-column and --date-format are for counting by period; add --per month")
    if page := out or (None if as_json else source.with_suffix(".summary.html")):
        check_free(page.expanduser(), force)

    def count(more: Any) -> dict[str, Any]:
        flags = {"by": by, "date_column": date_column, "date_format": date_format} | read | more
        group, dates = flags.pop("by"), (flags.pop("date_column"), flags.pop("date_format"))
        return count_opinions(source.expanduser(), ReadOptions.parse(flags, "read"), group, per, *dates)

    found = asking(count)
    if page:
        with new_output(page.expanduser(), force) as partial:
            partial.write_bytes(rendered("opinions.html", name=source.name, **found).encode(errors="replace"))
    print(json.dumps(found) if as_json else "\n".join(map(one_line, [*_report(found), f"Page: {page}"])))


def _report(found: dict[str, Any]) -> Iterator[str]:
    def share(own: dict[str, float]) -> str:
        return f"{own['share']:6.1%} ({100 * own['low']:.1f}–{100 * own['high']:.1f})".ljust(20)

    taken = (f"the {role} from {quoted(name)}" for role, name in found["columns"].items())
    yield from (f"Took {', '.join(taken)}.", "")
    for part in found, *found["groups"]:
        title = ", ".join(part[key] for key in ("group", "period") if key in part) or "All"
        yield from (f"{title}: {part['rows']:,} rows", f"  {'criticised':20}{'praised':20}aspect")
        for name, own in part["aspects"].items():
            if own["mentioned"]["rows"]:
                yield f"  {share(own['criticised'])}{share(own['praised'])}{name}"
        yield ""
    yield from found["notes"]
    yield "Each share is of the rows in its group. The 95% intervals leave out the model's own errors."
