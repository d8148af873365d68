"""A study's space in Optuna's terms."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

from tuning.studies.dimensions import Choice, Dimension
from tuning.studies.study import Study


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(dimension.values)
    if dimension.scale == "int":
        return IntDistribution(int(dimension.low), int(dimension.high))
    return FloatDistribution(dimension.low, dimension.high, log=dimension.scale == "log")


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
        named = {key: params[name] for name, (key, _) in self.dimensions[model].items()}
        return optuna.trial.create_trial(
            params={"model": model} | named, distributions=self._distributions[model], **outcome
        )
