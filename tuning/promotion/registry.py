"""A registered model's versions and aliases, and the holders that each alias has had."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from tuning.tracking.searches import every_page
from tuning.tracking.store import Store
from vhaf.errors import InputError
from vhaf.prediction.manifest import Located
from vhaf.settings import unknown
from vhaf.storage import created_once, hash_json, locked, vhaf_home

MODEL_ARTIFACT, _SUPPORT_ARTIFACT = "artifacts/model", "artifacts/support.json"
FORMAT_TAG = "vhaf.format"
SUPPORT_TAG = "vhaf.support"  # a hash of the support set that was fixed at promotion
CLASSES_TAG = "vhaf.classes"  # how many a model was fitted to
_REMEMBERED_HOLDERS = 200
_STORE_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI")


def check_names(name: str, alias: str) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,199}", name):
        raise InputError(f"--name: use letters, digits, spaces, dots, - and _, not {name!r}")
    if not re.fullmatch(r"[\w-]{1,200}", alias, re.ASCII) or re.fullmatch(r"(?i)latest|v\d+", alias):
        raise InputError(
            f"--alias: use letters, digits, - and _, and neither 'latest' nor 'v1', not {alias!r}"
        )


def has_classes(version: ModelVersion) -> bool:
    """Whether it answers a request that brings no support set."""
    return SUPPORT_TAG in version.tags or CLASSES_TAG in version.tags


@dataclass(frozen=True)
class Registry:
    store: Store
    client: MlflowClient
    name: str

    def model(self) -> RegisteredModel | None:
        try:
            return self.client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
        return None

    def existing(self) -> RegisteredModel:
        if model := self.model():
            return model
        raise InputError(
            f"MLflow at {self.store} has no model named {self.name!r}; `vhaf promote DIR` registers one"
        )

    def versions(self) -> dict[int, ModelVersion]:
        found = every_page(partial(self.client.search_model_versions, f"name = '{self.name}'"))
        return {int(version.version): version for version in found}

    def holder(self, alias: str) -> ModelVersion | None:
        model = self.model()
        return (
            self.client.get_model_version_by_alias(self.name, alias)
            if model and alias in model.aliases
            else None
        )

    def find(self, reference: str) -> ModelVersion:
        """`reference` is @alias, /number or /latest."""
        aliases = self.existing().aliases
        if reference.startswith("@"):
            if holder := self.holder(reference[1:]):
                return holder
            raise InputError(
                unknown("alias", reference[1:], aliases) if aliases else f"{self.name!r} has no alias"
            )
        versions = self.versions()
        number = max(versions, default=0) if reference == "/latest" else int(reference[1:])
        if number not in versions:
            raise InputError(f"{self.name!r} has no version {reference[1:]}; it has {sorted(versions)}")
        return versions[number]

    def uri(self, version: ModelVersion) -> str:
        return f"models:/{self.name}/{version.version}"

    def earlier_holders(self, alias: str) -> list[int]:
        return json.loads(self.existing().tags.get(f"vhaf.earlier.{alias}", "[]"))

    def remember_holders(self, alias: str, numbers: list[int]) -> None:
        self.client.set_registered_model_tag(
            self.name, f"vhaf.earlier.{alias}", json.dumps(numbers[-_REMEMBERED_HOLDERS:])
        )

    def model_folder(self, version: ModelVersion) -> Path:
        """A copy in the cache, so that a model is downloaded once."""
        if FORMAT_TAG not in version.tags:
            raise InputError(f"{self.uri(version)} was not registered by `vhaf promote`")
        source = self.client.get_model_version_download_uri(self.name, version.version)
        folder = vhaf_home() / "cache" / "registry" / hash_json([source, version.creation_timestamp])[:16]
        with created_once(folder) as new:
            if new:
                stored = get_artifact_repository(source, self.store.uri, self.store.uri)
                Path(stored.download_artifacts(MODEL_ARTIFACT, str(new.parent))).rename(new)
        return folder

    def support_set(self, version: ModelVersion) -> dict[str, Any] | None:
        if SUPPORT_TAG not in version.tags:
            return None
        source = self.client.get_model_version_download_uri(self.name, version.version)
        with tempfile.TemporaryDirectory() as scratch:
            stored = get_artifact_repository(source, self.store.uri, self.store.uri)
            return json.loads(Path(stored.download_artifacts(_SUPPORT_ARTIFACT, scratch)).read_bytes())


@contextmanager
def changing(store: Store, name: str) -> Iterator[Registry]:
    """MLflow has no transactions, so at least this machine changes a model one command at a time."""
    # Parts of MLflow ignore the client's store, and would make one in the current folder.
    before = {key: os.environ[key] for key in _STORE_VARIABLES if key in os.environ}
    os.environ.update(dict.fromkeys(_STORE_VARIABLES, store.uri))
    try:
        with store.connected() as client, locked(vhaf_home() / "locks" / hash_json([str(store), name])[:16]):
            yield Registry(store, client, name)
    finally:
        for variable in _STORE_VARIABLES:
            del os.environ[variable]
        os.environ.update(before)


def fetch_model(uri: str) -> Located:
    if not (parts := re.fullmatch(r"models:/([^/@']+)(@[^/@]+|/\d+|/latest)", uri)):
        raise InputError(
            f"{uri}: write models:/NAME@ALIAS or models:/NAME/VERSION, as in models:/vhaf@champion"
        )
    store = Store.in_use()
    with store.connected() as client:
        registry = Registry(store, client, parts[1])
        version = registry.find(parts[2])
        return Located(registry.model_folder(version), registry.support_set(version))
