"""A study's space in Optuna's terms."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

from tuning.studies.dimensions import Choice, Dimension
from tuning.studies.study import Study


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        # Listed numbers go by their rank, so that a trial tells TPE about the neighbouring values too.
        last = len(dimension.values) - 1
        return IntDistribution(0, last) if dimension.in_order else CategoricalDistribution(dimension.values)
    if dimension.scale == "int":
        return IntDistribution(int(dimension.low), int(dimension.high))
    return FloatDistribution(dimension.low, dimension.high, log=dimension.scale == "log")


def _for_optuna(dimension: Dimension, value: Any) -> Any:
    allowed = dimension.nearest(value)  # a comparison's variant may lie outside the space
    if isinstance(dimension, Choice) and dimension.in_order:
        return dimension.in_order.index(allowed)
    return allowed


def suggest(asked: optuna.Trial, key: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        if dimension.in_order:
            return dimension.in_order[asked.suggest_int(key, 0, len(dimension.values) - 1)]
        return asked.suggest_categorical(key, dimension.values)
    if dimension.scale == "int":
        return asked.suggest_int(key, int(dimension.low), int(dimension.high))
    value = asked.suggest_float(key, dimension.low, dimension.high, log=dimension.scale == "log")
    return dimension.rounded(value)


class OptunaSpace:
    """The parameters that can move AUC, as Optuna knows them. A model's own has a name of its own."""

    def __init__(self, study: Study) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = study.search_space
        self.models = CategoricalDistribution(list(space.models))
        self.dimensions = {
            model: {
                name: (f"{model}/{name}" if name in own else name, dimension)
                for name, dimension in space.searched(model).items()
                if name not in space.threshold_params(model)
            }
            for model, own in space.models.items()
        }
        self._distributions = {
            model: {"model": self.models} | {key: _distribution(found) for key, found in own.values()}
            for model, own in self.dimensions.items()
        }

    def frozen(self, params: dict[str, Any], **outcome: Any) -> FrozenTrial:
        model = params["model"]
        named = {
            key: _for_optuna(found, params[name]) for name, (key, found) in self.dimensions[model].items()
        }
        return optuna.trial.create_trial(
            params={"model": model} | named, distributions=self._distributions[model], **outcome
        )
