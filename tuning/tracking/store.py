"""Which MLflow is in use: the one that MLFLOW_TRACKING_URI names, or the embedded SQLite store."""

import os
import queue
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from tuning.redaction import redact
from tuning.tracking.view import VIEW_KEY, experiment_tags
from vhaf.errors import InputError, VhafError, first_line
from vhaf.storage.home import vhaf_home

_FIRST_ANSWER_SECONDS = 15
# MLflow's own patience is several minutes a request. The mirror does its own retrying.
_HTTP_DEFAULTS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}


def _embedded_database() -> Path:
    return vhaf_home() / "mlflow" / "mlflow.db"


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "vhaf"


def explain(error: BaseException) -> str:
    """The innermost cause, which is the short one."""
    while (inner := error.__cause__ or error.__context__) and not isinstance(error, VhafError):
        error = inner
    return redact(first_line(error))[:200]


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

    @property
    def artifact_root(self) -> Path:
        """For a database, whose artifacts MLflow would put into the current folder."""
        return vhaf_home() / "mlflow" / "artifacts"

    def client(self) -> MlflowClient:
        for name, value in _HTTP_DEFAULTS.items():
            os.environ.setdefault(name, value)
        if self.is_embedded:
            self._create_embedded()
        return MlflowClient(self.uri, self.uri)

    def check(self) -> None:
        """Make sure, quickly, that MLflow answers."""
        if self.is_embedded:
            return
        remedy = "correct MLFLOW_TRACKING_URI, or unset it to use the embedded store"
        if ":" not in self.uri and not self.is_server:
            raise InputError(f"MLFLOW_TRACKING_URI: {self} is neither a server nor a database; {remedy}")
        outcome: queue.Queue[str | None] = queue.Queue()

        def ask() -> None:
            try:
                self.client().search_experiments(max_results=1)
                outcome.put(None)
            except Exception as error:  # each kind of store has exceptions of its own
                outcome.put(explain(error))

        threading.Thread(target=ask, daemon=True).start()
        try:
            problem = outcome.get(timeout=_FIRST_ANSWER_SECONDS)
        except queue.Empty:
            problem = f"no answer in {_FIRST_ANSWER_SECONDS} s"
        if problem:
            raise InputError(f"cannot reach MLflow at {self} ({problem}); start it, {remedy}")

    @contextmanager
    def connected(self) -> Iterator[MlflowClient]:
        """For a command that cannot do without MLflow."""
        self.check()
        try:
            yield self.client()
        except MlflowException as error:
            raise VhafError(f"MLflow at {self} failed: {explain(error)}") from None

    def experiment_id(self, client: MlflowClient) -> str:
        name = experiment_name()
        if found := client.get_experiment_by_name(name):
            if found.lifecycle_stage != "active":
                raise VhafError(
                    f"the experiment {name!r} is deleted; restore it, or set MLFLOW_EXPERIMENT_NAME"
                )
            for key, value in experiment_tags().items():
                if key not in found.tags:
                    client.set_experiment_tag(found.experiment_id, key, value)
            return found.experiment_id
        location = None if self.is_server else self.artifact_root.as_uri()
        try:
            return client.create_experiment(name, location, experiment_tags())
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        return self.experiment_id(client)  # another search was quicker

    def _create_embedded(self) -> None:
        """Built under another name, so that nobody meets a half-built database, even after a kill."""
        database = _embedded_database()
        with FileLock(database.with_suffix(".lock")):
            if not database.exists():
                with tempfile.TemporaryDirectory(dir=database.parent) as scratch:
                    partial = Path(scratch, database.name)
                    SqlAlchemyStore(f"sqlite:///{partial}", self.artifact_root.as_uri()).engine.dispose()
                    partial.rename(database)


def comparison_url(server: str, experiment_id: str) -> str:
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?viewStateShareKey={VIEW_KEY}"
