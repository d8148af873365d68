"""Which MLflow is in use: the one that MLFLOW_TRACKING_URI names, or the embedded SQLite store."""

import os
import queue
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from sqlalchemy import make_url

from tuning.terminal import redact
from tuning.tracking import database
from tuning.tracking.view import VIEW_KEY, experiment_tags
from vhaf.errors import InputError, VhafError, http_status, network_cause
from vhaf.storage import vhaf_home

_FIRST_ANSWER_SECONDS = 15
_CREDENTIALS = "set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"
# The mirror does its own retrying. A server answers an upload only once its bucket has all of it.
_HTTP_DEFAULTS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "300"}


def _embedded_database() -> Path:
    return vhaf_home() / "mlflow" / "mlflow.db"


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "vhaf"


def explain(error: BaseException) -> str:
    remedy = "; let its proxy take larger requests" * (http_status(error) == 413)
    return redact(network_cause(error))[:200] + remedy


@dataclass(frozen=True)
class Store:
    uri: str

    @classmethod
    def in_use(cls, recorded: str | None = None) -> Self:
        """Without MLFLOW_TRACKING_URI, a search stays with the server that it has `recorded`."""
        if given := os.environ.get("MLFLOW_TRACKING_URI", "").strip():
            return cls(given)
        if recorded and recorded.startswith("http") and "***" not in recorded:
            return cls(recorded)
        return cls(f"sqlite:///{_embedded_database()}")

    def __str__(self) -> str:
        return redact(self.uri)

    def __repr__(self) -> str:
        return f"Store({self})"

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http:", "https:", "databricks"))

    @property
    def is_embedded(self) -> bool:
        return self.uri == f"sqlite:///{_embedded_database()}"

    def is_copy_of(self, uri: str | None) -> bool:
        """For a store that has some of the same runs: two files do so only after one was copied."""
        other = Path(str(uri).removeprefix("sqlite:///"))
        return self.is_embedded and other.is_file() and not other.samefile(_embedded_database())

    @property
    def artifact_root(self) -> Path:
        """For a database, whose artifacts MLflow would put into the current folder."""
        return vhaf_home() / "mlflow" / "artifacts"

    def client(self) -> MlflowClient:
        for name, value in _HTTP_DEFAULTS.items():
            os.environ.setdefault(name, value)
        self._prepare_database()
        return MlflowClient(self.uri, self.uri)

    def check(self) -> None:
        """Make sure, quickly, that MLflow answers."""
        if self.is_embedded:
            return
        remedy = "correct MLFLOW_TRACKING_URI, or unset it to use the embedded store"
        if self.uri.startswith("databricks"):
            raise InputError(
                f"MLFLOW_TRACKING_URI: Databricks is not supported, only MLflow 3 itself; {remedy}"
            )
        if ":" not in self.uri:
            raise InputError(f"MLFLOW_TRACKING_URI: {self} is neither a server nor a database; {remedy}")
        with suppress(
            Exception
        ):  # asking will name it. Making a database may take longer than an answer may.
            self._prepare_database()
        outcome: queue.Queue[str | None] = queue.Queue()

        def ask() -> None:
            try:
                outcome.put(self._ask())
            except Exception as error:  # each kind of store has exceptions of its own
                outcome.put(f"cannot reach MLflow at {self} ({explain(error)}); start it, {remedy}")

        threading.Thread(target=ask, daemon=True).start()
        try:
            problem = outcome.get(timeout=_FIRST_ANSWER_SECONDS)
        except queue.Empty:
            problem = (
                f"cannot reach MLflow at {self} (no answer in {_FIRST_ANSWER_SECONDS} s); start it, {remedy}"
            )
        if problem:
            raise InputError(problem)

    def _ask(self) -> str | None:
        """What keeps this vhaf from using the store, if it answers at all."""
        client = self.client()
        if self.is_server:
            request = partial(http_request, get_default_host_creds(self.uri), method="GET")
            if older := re.fullmatch(r"[012]\.\d+\.\S+", request("/version").text.strip()):
                return f"the server at {self} is MLflow {older[0]}, and vhaf needs 3; upgrade it"
            answer = request("/api/2.0/mlflow/experiments/search", params={"max_results": 1})
            if "Host header" in answer.text:
                return (
                    f"MLflow at {self} refuses this name; add it to the server's MLFLOW_SERVER_ALLOWED_HOSTS"
                )
            if answer.status_code in (401, 403):
                return f"MLflow at {self} refuses this client (HTTP {answer.status_code}); {_CREDENTIALS}"
        client.search_experiments(max_results=1)
        return None

    @contextmanager
    def connected(self) -> Iterator[MlflowClient]:
        """For a command that cannot do without MLflow."""
        self.check()
        try:
            yield self.client()
        except MlflowException as error:
            raise VhafError(f"MLflow at {self} failed: {explain(error)}") from None

    def experiment_id(self, client: MlflowClient, objective: str | None = None) -> str:
        """Its saved view is sorted by the `objective` of the latest search."""
        name, tags = experiment_name(), experiment_tags(objective or "auc")
        if found := client.get_experiment_by_name(name):
            if found.lifecycle_stage != "active":
                raise VhafError(
                    f"the experiment {name!r} is deleted; restore it, or set MLFLOW_EXPERIMENT_NAME"
                )
            for key, value in tags.items():
                if key not in found.tags or (objective and found.tags[key] != value):
                    client.set_experiment_tag(found.experiment_id, key, value)
            return found.experiment_id
        location = None if self.is_server else self.artifact_root.as_uri()
        try:
            return client.create_experiment(name, location, tags)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        return self.experiment_id(client, objective)  # another search was quicker

    def _prepare_database(self) -> None:
        url = make_url(self.uri) if self.uri.startswith("sqlite:///") else None
        if url and url.database not in (None, "", ":memory:") and not url.query:
            database.create(path := Path(str(url.database)).absolute(), self.artifact_root)
            if path.resolve() == _embedded_database().resolve():
                database.follow_its_home(path, self.artifact_root)


def comparison_url(server: str, experiment_id: str) -> str:
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW_KEY}"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"
