"""What MLflow's UI shows first: the trials side by side, the best on top, with the settings that differ."""

import json

from tuning.record.entries import Trial
from tuning.studies.study import Study

VIEW_KEY = "trials"
_PARAMS = (
    "encoder",
    "refinement",
    "lr",
    "head_lr",
    "frozen_layers",
    "m",
    "d3",
    "lambda",
    "gamma",
    "alpha",
    "tau0",
    "tau",
    "model",
)
_SHORT = {"frozen_layers": "frozen", "special_tokens": "special", "refinement": "refined"}
_LONGEST_NAME, _COLUMN_PIXELS = 200, 90


def run_name(trial: Trial, study: Study, *, won: bool = False) -> str:
    """Without the saved view, the name is all that the UI shows of a run."""
    mark = "★ " * won
    if trial.purpose:
        return mark + trial.purpose
    names = [
        name
        for name in study.search_space.searched(trial.model)
        if name not in study.tuned_in_trial(trial.model)
    ]
    values = {name: trial.params[name] for name in names}
    settings = (f"{_SHORT.get(name, name)}={_brief(value)}" for name, value in values.items())
    return mark + " ".join([str(trial.number), trial.model, *settings])[:_LONGEST_NAME]


def _brief(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value).rpartition("/")[2]


def experiment_tags(objective: str) -> dict[str, str]:
    metrics = dict.fromkeys(
        [f"best_val_{objective}", "best_val_f1"]
    )  # more would push parameters off the screen
    columns = [
        *(f"tags.`{name}`" for name in ("search", "state")),
        *(f"metrics.`{name}`" for name in metrics),
        *(f"params.`{name}`" for name in _PARAMS),
    ]
    view = {
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": dict.fromkeys(columns, _COLUMN_PIXELS) | {columns[0]: 2 * _COLUMN_PIXELS},
        "searchFilter": "tags.`vhaf.trial` != ''",
        "orderByKey": f"metrics.`best_val_{objective}`",
        "orderByAsc": False,
    }
    return {
        "mlflow.experimentKind": "custom_model_development",  # or the UI opens on its pages for LLM traces
        f"mlflow.sharedViewState.{VIEW_KEY}": json.dumps(view),
    }
