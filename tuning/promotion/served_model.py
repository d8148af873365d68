"""What MLflow runs for a registered model. This file and the `vhaf` package are stored with the model."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

import vhaf
from vhaf.errors import InputError
from vhaf.prediction.classifier import Classifier

_KEPT_SUPPORT_SETS = 8
_FORM = '"params": {"support": {"examples": [{"text": "…", "labels": ["…"]}, …]}}'


class ServedModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self._model = vhaf.load(context.artifacts["model"])
        self._classifier_for = lru_cache(_KEPT_SUPPORT_SETS)(self._build)
        fixed = context.artifacts.get("support")
        self._fixed = Path(fixed).read_text(encoding="utf-8") if fixed else None
        if self._fixed:
            self._classifier_for(self._fixed, None, None)

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        params = params or {}
        support_json = json.dumps(params["support"]) if params.get("support") else self._fixed
        try:
            # A signature has no null, so 0 stands for no target.
            classifier = self._classifier_for(
                support_json, params.get("precision") or None, params.get("recall") or None
            )
            texts = model_input["text"].fillna("").tolist()
            return [found.as_dict() for found in classifier.predict(texts, params.get("explain", False))]
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _build(self, support_json: str | None, precision: float | None, recall: float | None) -> Classifier:
        model = (
            self._model.with_target(precision=precision, recall=recall)
            if precision or recall
            else self._model
        )
        if support_json is None:
            if not model.classes:
                raise InputError(f"this model has no support set of its own; send one as {_FORM}")
            return model.classifier()
        support = json.loads(support_json)
        if "examples" not in support or support.keys() - {"examples", "descriptions"}:
            raise InputError(f'a support set has "examples" and may have "descriptions": {_FORM}')
        return model.with_support(support["examples"], support.get("descriptions"))


set_model(ServedModel())
