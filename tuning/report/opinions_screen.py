"""As much of `vhaf summary` as fits one screen."""

from collections.abc import Callable, Iterator
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from tuning.report.opinions import UNKNOWN, Figures, Line, Report, percent
from tuning.terminal import one_line

_CHANGES, _FEWEST_ASPECTS = 3, 3
_NAME_WIDTH, _GROUP_WIDTH, _TREND_WIDTH = 20, 10, 12
_BARS = "▁▂▃▄▅▆▇█"


def screen(report: Report, page: Path | None, width: int, height: int) -> list[str]:
    top = [*filter(None, [report.warning]), *_changes(report, width), ""]
    header, *lines = _table(report, width)
    remarks = [report.basis, *report.found["notes"], report.taken, f"{report.extent}. Page: {page}"]
    if report.uncorrected:
        remarks.insert(1, "* Its trend and groups are tags: too few of its labelled complaints were found.")
    top, remarks = list(map(one_line, top)), list(map(one_line, remarks))
    # Long lines wrap. The header, a blank line and the next prompt take one each.
    room = height - 3 - sum(-(-cell_len(line) // width) or 1 for line in top + remarks)
    if len(lines) > (room := max(room, _FEWEST_ASPECTS + 1)):
        lines[room - 1 :] = [f"{len(lines) - room + 1} more aspects are on the page."]
    return [*top, header, *lines, "", *remarks]


def _changes(report: Report, width: int) -> Iterator[str]:
    changes = report.found["changes"]
    for change in changes[:_CHANGES]:
        yield f"{'▲' if change['is_rise'] else '▼'} {report.sentence(change)}"
        yield from (f"  “{_cut(' '.join(text.split()), width - 4)}”" for text in change["examples"][:1])
    if len(changes) > _CHANGES:
        yield f"The page has {len(changes) - _CHANGES} more."
    if not changes:
        yield report.no_change


def _table(report: Report, width: int) -> list[str]:
    """With as many groups as fit."""

    def column(title: str, cell: Callable[[str], str]) -> list[str]:
        """Of the aspects that are drawn."""
        cells = [title, *(cell(name) if name in report.drawn else "" for name in report.aspects)]
        return [" " * (_width(cells) - cell_len(each)) + each for each in cells]

    def group(part: Figures) -> list[str]:
        return column(
            _cut(part["group"], _GROUP_WIDTH),
            lambda name: report.marks[name].get(part["group"], "") + percent(report.share(part, name)),
        )

    names = (_cut(name, _NAME_WIDTH) + "*" * (name in report.uncorrected) for name in report.aspects)
    columns = [
        ["Rows with" if report.is_corrected else "Rows tagged as", *names],
        ["complaints", *(_overall(report, name, "criticised") for name in report.aspects)],
        ["praise", *(_overall(report, name, "praised") for name in report.aspects)],
    ]
    if len(report.periods) > 1 and report.drawn:
        trends = {name: _shortened(report.trend(name)) for name in report.drawn}
        most = max((share for trend in trends.values() for share in trend if share), default=1)
        columns.append(column("over time", lambda name: _bars(trends[name], most)))
    parts = report.grid
    groups = list(map(group, parts[: width // 4]))
    for shown in reversed(range(len(groups) + 1)):
        more = [column(f"+{len(parts) - shown}", lambda _: "")] if shown < len(parts) else []
        if sum(_width(each) + 2 for each in (*columns, *groups[:shown], *more)) - 2 <= width:
            columns += groups[:shown] + more
            break
    padded = ([set_cell_size(cell, _width(each)) for cell in each] for each in columns)
    return ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]


def _overall(report: Report, aspect: str, kind: str) -> str:
    """Only complaints have room for their interval."""
    figure, interval = report.overall(aspect, kind)
    if figure == UNKNOWN:
        return interval or figure if kind == "criticised" else "   ?"
    return f"{figure:>4} ({interval.rstrip('%')})" if interval and kind == "criticised" else f"{figure:>4}"


def _bars(trend: Line, most: float) -> str:
    return "".join(" " if share is None else _BARS[round(7 * share / most)] for share in trend)


def _shortened(trend: Line) -> Line:
    """Neighbouring periods share a bar, counted from the latest."""
    step = -(-len(trend) // _TREND_WIDTH)
    parts = (
        [each for each in trend[max(end - step, 0) : end] if each is not None]
        for end in range(len(trend), 0, -step)
    )
    return [sum(part) / len(part) if part else None for part in parts][::-1]


def _width(column: list[str]) -> int:
    return max(map(cell_len, column))


def _cut(text: str, width: int) -> str:
    text = one_line(text)
    return text if cell_len(text) <= width else f"{set_cell_size(text, width - 1).rstrip()}…"
