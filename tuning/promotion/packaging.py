"""A model folder as an MLflow pyfunc model, and the proof that the stored one works."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import Array, DataType, Map, Object, Property

import vhaf
from tuning.tracking.store import Store
from vhaf.errors import VhafError
from vhaf.prediction.manifest import read_manifest
from vhaf.prediction.service import ABSENT

# What prediction imports. The `vhaf` package itself is stored with the model.
REQUIREMENTS = (
    *(
        "cachetools",
        "filelock",
        "huggingface-hub",
        "joblib",
        "mlflow",
        "numpy",
        "onnxruntime",
        "pandas",
        "pyarrow",
        "pydantic",
        "regex",
    ),
    *("safetensors", "scikit-learn", "scipy", "sentencex", "tokenizers", "torch", "transformers"),
)
_EXAMPLE_TEXTS = ["The soup was cold, but the waiter was lovely."]
_EXAMPLE_SUPPORT = {
    "examples": [
        {"text": "The pasta was delicious.", "labels": ["food"]},
        {"text": "Our waiter ignored us.", "labels": ["service"]},
    ]
}
_WORD = Object([Property("word", DataType.string), Property("weight", DataType.double)])
_NAMES = [Property(name, Array(DataType.string), required=False) for name in ("labels", "unknown_labels")]
_ROW = Object([Property("text", DataType.string, required=False), *_NAMES])
_SUPPORT = Object(
    [
        Property("examples", Array(_ROW), required=False),
        Property("descriptions", Map(DataType.string), required=False),
    ]
)
_SIGNATURE = ModelSignature(
    None,  # with a schema, MLflow would refuse a plain list of texts, and drop the columns of ids
    Schema(
        [
            ColSpec(DataType.string, "text"),
            ColSpec(Array(DataType.string), "labels"),
            ColSpec(Map(DataType.double), "scores"),
            ColSpec(Map(DataType.string), "polarity", required=False),
            ColSpec(Map(DataType.string), "sentences", required=False),
            ColSpec(Map(Array(_WORD)), "explanation", required=False),
            ColSpec(DataType.boolean, "truncated", required=False),
        ]
    ),
    ParamSchema(
        [
            ParamSpec("support", _SUPPORT, {}),
            ParamSpec("explain", DataType.boolean, False),
            *(
                ParamSpec(name, DataType.double, ABSENT[name])
                for name in ("precision", "recall", "threshold")
            ),
            ParamSpec("top", DataType.long, ABSENT["top"]),
        ]
    ),
)
_TRY_IT = """
import json, sys, mlflow.pyfunc, pandas
texts, params = json.loads(sys.argv[2])
results = mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.DataFrame({"text": texts}), params)
scores = [score for row in results for score in row["scores"].values()]
if len(results) != len(texts) or not all(0 <= score <= 1 for score in scores):
    sys.exit(f"it answered {results}")
"""


def save_pyfunc(
    model: Path, support: dict[str, Any] | None, target: Path, model_id: str, run_id: str
) -> None:
    # MLflow warns that it cannot infer a signature, though it is given one, and it overrides any filter.
    with tempfile.TemporaryDirectory(prefix="vhaf-pyfunc-") as scratch, warnings.catch_warnings(record=True):
        artifacts, package = {"model": str(model)}, Path(vhaf.__file__).parent
        for source in package.rglob("*.py"):  # a checkout may hold users' files too
            (copy := Path(scratch, "vhaf", source.relative_to(package))).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copyfile(source, copy)
        if support:
            artifacts["support"] = str(Path(scratch, "support.json"))
            Path(artifacts["support"]).write_text(json.dumps(support), encoding="utf-8")
        mlflow.pyfunc.save_model(
            target,
            mlflow_model=mlflow.models.Model(model_id=model_id, run_id=run_id),
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts=artifacts,
            code_paths=[str(Path(scratch, "vhaf"))],
            signature=_SIGNATURE,
            input_example=(
                pd.DataFrame({"text": _EXAMPLE_TEXTS}),
                _example_params(has_classes=bool(support or read_manifest(model).own)),
            ),
            # A local version, such as torch's +cpu, is one that nobody else can install.
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS],
        )


def _example_params(*, has_classes: bool) -> dict[str, Any]:
    return {"explain": False} if has_classes else {"support": _EXAMPLE_SUPPORT}


def verify(store: Store, uri: str, *, has_classes: bool) -> None:
    """Load the version from the registry and predict, in a fresh process that may not ask the model hub."""
    settings = {"MLFLOW_TRACKING_URI": store.uri, "MLFLOW_REGISTRY_URI": store.uri, "HF_HUB_OFFLINE": "1"}
    request = json.dumps([_EXAMPLE_TEXTS, _example_params(has_classes=has_classes)])
    with tempfile.TemporaryDirectory(prefix="vhaf-verify-") as scratch:
        tried = subprocess.run(
            [sys.executable, "-c", _TRY_IT, uri, request],
            env=os.environ | settings | {"TMPDIR": scratch, "PYTHONDONTWRITEBYTECODE": "1"},
            cwd=scratch,
            capture_output=True,
            text=True,
        )
    if tried.returncode:
        cause = tried.stderr.strip().rpartition("\n")[2] or f"exit status {tried.returncode}"
        raise VhafError(f"{uri} does not load and predict ({cause}); the alias stays where it was")
