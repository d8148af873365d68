"""A saved view of the MLflow UI: all trials side by side, the best first, with the columns that matter."""

import json

from vhaf.training.objective import LABELS, metric_name

VIEW_KEY = "trials"
_BEST = [f"best_{metric_name(objective)}" for objective in LABELS]
_METRICS = (*_BEST, "test_auc", "test_f1", "episodes")
_PARAMS = (
    *("model", "frozen_layers", "lr", "head_lr", "special_tokens", "m"),
    *("lambda", "gamma", "alpha", "d3", "tau", "encoder"),
)


def experiment_tags() -> dict[str, str]:
    columns = [
        "tags.`state`",
        *(f"metrics.`{name}`" for name in _METRICS),
        *(f"params.`{name}`" for name in _PARAMS),
        "tags.`role`",
        "tags.`search`",
    ]
    view = {
        "selectedColumns": columns,
        "searchFilter": "tags.`vhaf.trial` != ''",
        "orderByKey": f"metrics.`{_BEST[0]}`",
        "orderByAsc": False,
    }
    return {
        "mlflow.experimentKind": "custom_model_development",  # or the UI opens on its pages for LLM traces
        f"mlflow.sharedViewState.{VIEW_KEY}": json.dumps(view),
    }
