"""How the search went: each trial's curve, and the best score for the compute spent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tuning.record.entries import Trial
from tuning.report.style import FAILED, OTHER, STOPPED, WINNER, figure
from tuning.studies.study import Study
from vhaf.training.objective import LABELS


def learning_curves(trials: Sequence[Trial], study: Study, winner: int, untrained: Trial | None) -> go.Figure:
    groups: dict[tuple[str, str], list[Trial]] = {}
    for trial in sorted(trials, key=lambda trial: (trial.number == winner, trial.state != "pruned")):
        colour = FAILED if trial.has_failed else STOPPED if trial.state == "pruned" else OTHER
        look = (f"trial {winner}, the best", WINNER) if trial.number == winner else (trial.state, colour)
        groups.setdefault(look, []).append(trial)
    drawn = figure("training episodes", _axis(study))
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
        figure("training episodes, all trials together", f"best {_axis(study)}"), (100 * scores).tolist()
    )
    return drawn.add_scatter(
        x=(study.asha.episodes_per_step * np.arange(1, len(best) + 1)).tolist(),
        y=[100 * score or None for score in best.tolist()],
        text=[f"{spent / 60:.1f} worker-minutes" for spent in seconds.cumsum()],
        mode="lines",
        line={"shape": "hv", "color": OTHER},
    )
