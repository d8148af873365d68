"""What MLflow runs for a registered model. This file and the `vhaf` package are stored with the model."""

import json
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from vhaf.compute.hardware import Hardware
from vhaf.errors import InputError
from vhaf.prediction.model import load_on
from vhaf.prediction.service import Service


class ServedModel(PythonModel):
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        fixed = context.artifacts.get("support")
        support = json.loads(Path(fixed).read_bytes()) if fixed else None
        model = load_on(Hardware.detect("float32"), Path(context.artifacts["model"]), support)
        self._service = Service(lambda: model, model.classifier() if support or model.classes else None)

    def predict(self, context: Any, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        try:
            return self._service.answer(model_input, params)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


set_model(ServedModel())
