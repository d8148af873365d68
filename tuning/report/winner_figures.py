"""The winner on the validation classes."""

import plotly.graph_objects as go
from plotly.colors import qualitative

from tuning.report.style import OTHER, WINNER, figure, plain
from vhaf.episodic.analysis import Analysis

_SYMBOLS = ("circle", "diamond", "square", "triangle-up")


def f1_against_threshold(analysis: Analysis) -> go.Figure:
    thresholds, scores = zip(*analysis.f1_by_threshold, strict=True)
    drawn = figure("one threshold for all classes", "validation F1, %")
    drawn.add_scatter(x=thresholds, y=[100 * f1 for f1 in scores], name="fixed", line_color=OTHER)
    line = {"color": WINNER, "dash": "dash"}
    return drawn.add_scatter(
        x=[0, 1], y=[100 * analysis.f1] * 2, name="the model's own", mode="lines", line=line
    )


def class_embeddings(analysis: Analysis) -> go.Figure:
    drawn = figure("", "", height=520, legend={}, xaxis_visible=False, yaxis_visible=False)
    colours = qualitative.D3
    for index, name in enumerate(sorted({name for name, _, _ in analysis.embedding})):
        x, y = zip(*((x, y) for own, x, y in analysis.embedding if own == name), strict=True)
        marker = {
            "color": colours[index % len(colours)],
            "symbol": _SYMBOLS[index // len(colours) % len(_SYMBOLS)],
        }
        drawn.add_scatter(
            x=x,
            y=y,
            name=plain(name[:40]),
            hovertext=plain(name),
            hoverinfo="text",
            mode="markers",
            marker=marker,
        )
    return drawn
