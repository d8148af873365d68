"""The report's figures of the search's progress and of its winner."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from tuning.record.entries import Trial
from tuning.studies.study import Study
from vhaf.metrics.analysis import Analysis
from vhaf.training.steps import LABELS

WINNER, OTHER, STOPPED, FAILED = "#d55e00", "#0072b2", "#9aa3ad", "#cc79a7"


def plain(text: object) -> str:
    """Plotly reads tags and entities in every label."""
    return escape(str(text), quote=False)


def figure(x_title: str, y_title: str, **layout: Any) -> go.Figure:
    return go.Figure(
        layout={
            "template": "simple_white",
            "height": 380,
            "margin": {"l": 60, "r": 20, "t": 30, "b": 50},
            "font": {"family": "system-ui, sans-serif", "size": 13},
            "legend": {"orientation": "h", "y": 1.1},
            "xaxis_title": x_title,
            "yaxis_title": y_title,
        }
        | layout
    )


def learning_curves(trials: Sequence[Trial], study: Study, winner: int, untrained: Trial | None) -> go.Figure:
    groups: dict[tuple[str, str], list[Trial]] = {}
    for trial in sorted(trials, key=lambda trial: (trial.number == winner, trial.state != "pruned")):
        colour = FAILED if trial.has_failed else STOPPED if trial.state in ("pruned", "paused") else OTHER
        look = (f"trial {winner}, the best", WINNER) if trial.number == winner else (trial.state, colour)
        groups.setdefault(look, []).append(trial)
    drawn = figure(f"training {study.kind.unit}", _axis(study))
    for (name, colour), members in groups.items():
        # One trace for many trials, with gaps between them, stays quick at a thousand.
        points: list[Any] = []
        for trial in members:
            points += [(step.episodes, 100 * step.score, f"trial {trial.number}") for step in trial.steps]
            points.append((None, None, ""))
        x, y, text = zip(*points, strict=True)
        line = {"color": colour, "width": 3 if colour == WINNER else 1}
        drawn.add_scatter(x=x, y=y, text=text, name=name, mode="lines+markers", line=line, marker_size=4)
    if cuts := [trial.steps[-1] for trial in trials if trial.state == "pruned"]:
        x, y = zip(*((step.episodes, 100 * step.score) for step in cuts), strict=True)
        marker = {"symbol": "x-thin", "size": 8, "line": {"color": "#333", "width": 1.5}}
        drawn.add_scatter(x=x, y=y, name="cut by ASHA", mode="markers", marker=marker, hoverinfo="skip")
    floor = [100 * untrained.best.score] * 2 if untrained else []
    if floor:
        line = {"dash": "dash", "color": "#333", "width": 1}
        drawn.add_scatter(
            x=(0, study.asha.max_episodes), y=floor, name="untrained encoder", mode="lines", line=line
        )
    for episodes in study.asha.rungs:
        drawn.add_vline(episodes, line={"dash": "dot", "color": STOPPED, "width": 1}, opacity=1)
    return _zoomed(drawn, [100 * step.score for trial in trials for step in trial.steps], *floor)


def _axis(study: Study) -> str:
    return f"validation {LABELS[study.objective]}, %"


def _zoomed(drawn: go.Figure, scores: list[float], *shown: float) -> go.Figure:
    """A few hopeless scores would flatten all the others."""
    top = max([*scores, *shown])
    low = min([max(min(scores), top - 6 * (top - np.median(scores)) - 0.5), *shown])
    room = 0.05 * (top - low) + 0.01
    return drawn.update_yaxes(range=[low - room, top + room])


def best_against_compute(trials: Sequence[Trial], study: Study) -> go.Figure:
    steps = sorted(
        (step.at, step.seconds, 0 if trial.has_failed else step.score)
        for trial in trials
        for step in trial.steps
    )
    _, seconds, scores = np.array(steps).T
    best = np.maximum.accumulate(scores)
    drawn = _zoomed(
        figure(f"training {study.kind.unit}, all trials together", f"best {_axis(study)}"),
        (100 * scores).tolist(),
    )
    return drawn.add_scatter(
        x=(study.asha.episodes_per_step * np.arange(1, len(best) + 1)).tolist(),
        y=[100 * score or None for score in best.tolist()],
        text=[f"{spent / 60:.1f} worker-minutes" for spent in seconds.cumsum()],
        mode="lines",
        line={"shape": "hv", "color": OTHER},
    )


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
