"""A comparison's results as Markdown, CSV and LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields

from tuning.comparison.statistics import Figure
from vhaf.data.episodes import EpisodeShape
from vhaf.metrics.estimates import Evaluation

_SIGNIFICANT = 0.05
_METRICS = ("auc", "f1")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"} | {mark: f"{{{mark}}}" for mark in "[*"}


@dataclass(frozen=True)
class Result:
    """One method on one data set and shape. Without a working run it has no figures."""

    data: str
    shape: EpisodeShape | None
    method: str
    runs: int
    figures: dict[str, Figure]


def results_of(
    data: str, shape: EpisodeShape | None, scores: Mapping[str, Mapping[int, Evaluation]], against: str
) -> list[Result]:
    """`scores` holds each method's test scores by seed."""

    def figure(method: str, metric: str) -> Figure:
        own, reference = (
            {seed: each.measures[metric] for seed, each in scores[name].items()} for name in (method, against)
        )
        return Figure.of(own, {} if method == against else reference)

    return [
        Result(data, shape, method, len(runs), {each: figure(method, each) for each in _METRICS if runs})
        for method, runs in scores.items()
    ]


@dataclass(frozen=True)
class ResultsTable:
    results: list[Result]
    against: str
    seeds: int
    scored_on: str = "episodes"

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", _one_line(text))

        parts = []
        for data, (head, *body) in self._grids(escaped, " ± ", "†").items():
            rule = ["---", *["--:"] * (len(head) - 1)]
            lines = (f"| {' | '.join(row)} |" for row in (head, rule, *body))
            parts.append("\n".join([f"### {data}", "", *lines]))
        return "\n\n".join([*parts, self._legend(escaped, "±", "†", "p < 0.05")]) + "\n"

    def latex(self) -> str:
        def escaped(text: str) -> str:
            return _one_line(text).translate(str.maketrans(_LATEX))

        lines, legend = [], self._legend(escaped, r"$\pm$", r"$\dagger$", "$p < 0.05$")
        for data, grid in self._grids(escaped, r" $\pm$ ", r"$^\dagger$").items():
            head, *body = (" & ".join(row) + r" \\" for row in grid)
            lines += [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}"]
            lines += [r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
            lines += [rf"\caption{{{data}. {legend}}}", r"\end{table}", ""]
        return "\n".join(lines)

    def csv(self) -> str:
        """In fractions, unrounded."""
        text, parts = io.StringIO(), [field.name for field in fields(Figure)]
        writer = csv.writer(text, lineterminator="\n")
        names = [f"{metric}_{part}" for metric in _METRICS for part in parts]
        writer.writerow(["data", "ways", "shots", "method", "against", "runs", *names])
        for each in self.results:
            data, method, against = map(_not_a_formula, (each.data, each.method, self.against))
            values = [value for figure in each.figures.values() for value in asdict(figure).values()]
            row = [
                data,
                each.shape and each.shape.ways,
                each.shape and each.shape.shots,
                method,
                against,
                each.runs,
            ]
            writer.writerow([*row, *(values or [None] * len(names))])
        return text.getvalue()

    def _grids(self, escaped: Callable[[str], str], plus_minus: str, mark: str) -> dict[str, list[list[str]]]:
        """For each data set, a row of headings and then one for each method."""

        def cell(result: Result, metric: str) -> str:
            if not (figure := result.figures.get(metric)):
                return "failed"
            spread = "" if figure.deviation is None else f"{plus_minus}{100 * figure.deviation:.2f}"
            differs = mark if figure.p is not None and figure.p < _SIGNIFICANT else ""
            fewer = f" ({result.runs} of {self.seeds} runs)" if result.runs < self.seeds else ""
            return f"{100 * figure.mean:.2f}{spread}{differs}{fewer}"

        grids = {}
        for data in dict.fromkeys(each.data for each in self.results):
            own = [each for each in self.results if each.data == data]
            shapes = dict.fromkeys(each.shape for each in own)
            rows: dict[str, list[str]] = {}
            for each in own:
                rows.setdefault(each.method, [escaped(each.method)]).extend(cell(each, m) for m in _METRICS)
            head = [
                "Method",
                *(f"{shape or ''} {metric.upper()}".strip() for shape in shapes for metric in _METRICS),
            ]
            grids[escaped(data)] = [head, *rows.values()]
        return grids

    def _legend(self, escaped: Callable[[str], str], plus_minus: str, mark: str, level: str) -> str:
        spread = f"mean {plus_minus} standard deviation over {self.seeds} seeds"
        legend = f"Test scores in per cent: {spread if self.seeds > 1 else 'one seed'}."
        if all(each.method == self.against for each in self.results):
            return legend
        over = f"seeds and {self.scored_on}" if self.seeds > 1 else self.scored_on
        return f"{legend} {mark} differs from {escaped(self.against)} (paired t-test over {over}, {level})."


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _not_a_formula(text: str) -> str:
    """A spreadsheet would run a cell that starts like one."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
