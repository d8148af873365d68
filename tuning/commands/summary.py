"""`vhaf summary`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tuning.commands.options import Force, Json
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import one_line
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
    date_column: Annotated[str | None, typer.Option(metavar="NAME", help="The dates for --per.")] = None,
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
    if page := out or (None if as_json else source.with_suffix(".summary.html")):
        check_free(page.expanduser(), force)

    def count(more: Any) -> dict[str, Any]:
        flags = {"by": by, "date_column": date_column} | read | more
        group, dates = flags.pop("by"), flags.pop("date_column")
        return count_opinions(source.expanduser(), ReadOptions.parse(flags, "read"), group, per, dates)

    found = asking(count)
    if page:
        with new_output(page.expanduser(), force) as partial:
            partial.write_bytes(rendered("opinions.html", name=source.name, **found).encode(errors="replace"))
    print(json.dumps(found) if as_json else "\n".join(map(one_line, [*_report(found), f"Page: {page}"])))


def _report(found: dict[str, Any]) -> Iterator[str]:
    def share(own: dict[str, float]) -> str:
        return f"{own['share']:6.1%} ({100 * own['low']:.1f}–{100 * own['high']:.1f})".ljust(20)

    for part in found, *found["groups"]:
        title = ", ".join(part[key] for key in ("group", "period") if key in part) or "All"
        yield from (f"{title}: {part['rows']:,} rows", f"  {'criticised':20}{'praised':20}aspect")
        for name, own in part["aspects"].items():
            if own["mentioned"]["rows"]:
                yield f"  {share(own['criticised'])}{share(own['praised'])}{name}"
        yield ""
    yield "Shares are of rows, with 95% intervals that leave out the model's own errors"
