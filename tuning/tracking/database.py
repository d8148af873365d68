"""MLflow's SQLite file: made by one process, and told when its home has moved."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from vhaf.storage import created_once

_WITH_PATHS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}
_ARTIFACTS = "/mlflow/artifacts"


def create(path: Path, artifacts: Path) -> None:
    """Built under another name, so that nobody meets a half-built database, even after a kill."""
    if path.exists():
        return
    with created_once(path) as new:
        if new:
            SqlAlchemyStore(f"sqlite:///{new}", artifacts.as_uri()).engine.dispose()


def follow_its_home(path: Path, artifacts: Path) -> None:
    """MLflow stores absolute paths. After a move they lead nowhere, and after a copy into the original."""
    new = artifacts.as_uri()
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        places = [place or "" for (place,) in database.execute("SELECT artifact_location FROM experiments")]
        homes = {
            place.rpartition(_ARTIFACTS)[0]
            for place in places
            if place.startswith("file:") and _ARTIFACTS in place
        }
        for old in {home + _ARTIFACTS for home in homes} - {new}:
            for table, column in ((table, each) for table, own in _WITH_PATHS.items() for each in own):
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": new},
                )
