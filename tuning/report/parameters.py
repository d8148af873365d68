"""Which parameters mattered."""

import warnings
from collections.abc import Sequence

import optuna
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from tuning.record.entries import Trial, ranked
from tuning.report.figures import OTHER, WINNER, figure, plain
from tuning.studies.dimensions import Choice, Dimension
from tuning.studies.optuna_space import OptunaSpace
from tuning.studies.study import Study
from vhaf.training.steps import LABELS

FEWEST_TRIALS = 8
_TOP_SHARE = 0.25
_MOST_LINES = 200


def _score_at(trial: Trial, steps: int) -> float:
    return max(step.score for step in trial.steps[:steps])


def importance(trials: Sequence[Trial], study: Study) -> dict[str, float]:
    """Optuna's PED-ANOVA at the first rung. Later, good trials would have had longer to train."""
    steps = study.asha.min_steps
    comparable = [trial for trial in ranked(trials) if len(trial.steps) >= steps]
    if len(comparable) < FEWEST_TRIALS:
        return {}
    space, history = OptunaSpace(study), optuna.create_study(direction="maximize")
    history.add_trials([space.frozen(trial.params, value=_score_at(trial, steps)) for trial in comparable])
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=_TOP_SHARE)
        shares = optuna.importance.get_param_importances(history, evaluator=evaluator)
    return {name: share for name, share in shares.items() if name != "model" or len(space.models.choices) > 1}


def importance_figure(shares: dict[str, float]) -> go.Figure:
    drawn = figure("share of the importance", "", height=110 + 28 * len(shares), xaxis_tickformat=".0%")
    return drawn.add_bar(x=[*shares.values()][::-1], y=[*shares][::-1], orientation="h", marker_color=OTHER)


def _position(dimension: Dimension, value: object) -> float:
    if isinstance(dimension, Choice):
        return dimension.values.index(dimension.nearest(value)) / (len(dimension.values) - 1)
    assert isinstance(value, int | float)
    return dimension.quantile_of(value)


def _tick(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else plain(str(value).rpartition("/")[2][:22])


def parallel_coordinates(trials: Sequence[Trial], study: Study) -> go.Figure:
    """From plain lines: Plotly's own kind needs WebGL, and has no room for a parameter that a model lacks."""
    space, shown = OptunaSpace(study), ranked(trials)[:_MOST_LINES]
    models = Choice(tuple(space.dimensions))
    axes: dict[str, tuple[str, Dimension]] = {"model": ("model", models)} if len(models.values) > 1 else {}
    axes |= {key: (name, found) for own in space.dimensions.values() for name, (key, found) in own.items()}
    low, high = shown[-1].best.score, shown[0].best.score
    label = LABELS[study.objective]
    titles = [*axes, f"rank by {label}"]
    drawn = figure("", "", showlegend=False, height=420, margin={"l": 10, "r": 10, "t": 30, "b": 60})
    for rank, trial in reversed(list(enumerate(shown))):
        own = {"model", *(key for key, _ in space.dimensions[trial.model].values())}
        points = [
            (index, _position(found, trial.params[name]))
            for index, (key, (name, found)) in enumerate(axes.items())
            if key in own
        ]
        height = 1 - rank / max(1, len(shown) - 1)
        x, y = zip(*points, (len(axes), height), strict=True)
        colour = sample_colorscale("Blues", 0.25 + 0.75 * height)[0] if rank else WINNER
        text = f"trial {trial.number}, {label} {100 * trial.best.score:.2f}"
        line = {"color": colour, "width": 1.2 if rank else 3}
        drawn.add_scatter(x=x, y=y, mode="lines", line=line, hovertext=text, hoverinfo="text")
    labels = [(len(axes), 0.0, f"{100 * low:.2f}"), (len(axes), 1.0, f"{100 * high:.2f}")]
    for index, (_, found) in enumerate(axes.values()):
        labels += [(index, _position(found, value), _tick(value)) for value in found.extremes()]
    notes = [
        {"x": x, "y": y, "text": text, "showarrow": False, "bgcolor": "#fff", "yshift": 12 if y else -12}
        for x, y, text in labels
    ]
    drawn.update_xaxes(
        tickvals=list(range(len(titles))), ticktext=titles, showgrid=True, range=[-0.5, len(axes) + 0.5]
    )
    return drawn.update_yaxes(visible=False, range=[-0.1, 1.1]).update_layout(annotations=notes)
