"""The files that a run should have, and how each gets there. Shared storage holds a checkpoint once."""

import csv
import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote, urlsplit

from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from tuning.record.entries import Search, Trial
from tuning.record.folder import Folder
from tuning.record.record import REPORT, trial_folder
from tuning.studies.files import to_yaml
from tuning.studies.study import Study
from tuning.tracking.store import Store
from vhaf.storage import hash_json

CHECKPOINTS = "checkpoints"
POINTER = ".location.txt"


@dataclass(frozen=True)
class Wanted:
    folder: Folder
    texts: dict[str, str]  # by name
    files: list[str] = field(default_factory=list)
    checkpoints: list[str] = field(default_factory=list)
    version: int | None = None  # of files that are written anew under the same name

    @classmethod
    def of_search(cls, folder: Folder, search: Search) -> Self:
        texts = {"study.yaml": to_yaml(Study.parse(search.study))}
        return cls(folder, texts, [REPORT] if search.reported else [], version=search.reported)

    @classmethod
    def of_trial(cls, folder: Folder, trial: Trial) -> Self:
        texts = {"traceback.txt": trial.traceback} if trial.traceback else {}
        if trial.steps and (rows := trial.best.thresholds):
            table = io.StringIO()
            csv.writer(table, lineterminator="\n").writerows([rows[0], *(row.values() for row in rows)])
            texts["thresholds.csv"] = table.getvalue()
        return cls(trial_folder(folder, trial.number), texts, checkpoints=trial.checkpoints)

    @property
    def mark(self) -> str:
        return hash_json([self.texts, self.files, self.checkpoints, self.version])[:16]


class RunArtifacts:
    def __init__(self, store: Store, uri: str) -> None:
        self._uri, self._repository = uri, get_artifact_repository(uri, store.uri)

    def complete(self, wanted: Wanted) -> Iterator[tuple[str, Exception]]:
        """Tries every file, and gives the name and the error of each that fails."""
        stored, sizes = self._stored_checkpoints(), wanted.folder.files() if wanted.checkpoints else {}
        works: dict[str, Callable[[], object]] = {
            name: partial(self.put_text, name, text) for name, text in wanted.texts.items()
        }
        works |= {name: partial(self._put_file, wanted.folder, name, None) for name in wanted.files}
        for name in wanted.checkpoints:
            # One that was deleted by hand is no reason to fail.
            if name in sizes and stored.get(name) != sizes[name] and name + POINTER not in stored:
                works[name] = partial(self.put_checkpoint, wanted.folder, name)
        has_failed = False
        for name, work in works.items():
            try:
                work()
            except Exception as error:  # each kind of store has exceptions of its own
                has_failed = True
                yield name, error
        for name in () if has_failed else stored:
            if name.removesuffix(POINTER) not in wanted.checkpoints and name.startswith("checkpoint-"):
                self._repository.delete_artifacts(f"{CHECKPOINTS}/{name}")

    def put_text(self, name: str, text: str, under: str | None = None) -> None:
        with tempfile.TemporaryDirectory(prefix="vhaf-text-") as scratch:
            Path(scratch, name).write_text(text, encoding="utf-8")
            self._repository.log_artifact(str(Path(scratch, name)), under)

    def put_checkpoint(self, folder: Folder, name: str) -> str:
        """How it got there."""
        place = urlsplit(self._place)
        if folder.on_disk and place.scheme in ("", "file") and self._link(folder.on_disk / name, place.path):
            return "linked"
        if folder.scheme and (folder.scheme, folder.path.partition("/")[0]) == (place.scheme, place.netloc):
            self.put_text(name + POINTER, f"{folder / name}\n", CHECKPOINTS)  # a bucket has no links
            return "referred to"
        self._put_file(folder, name, CHECKPOINTS)
        return "uploaded"

    def delete_checkpoints(self) -> None:
        if self._stored_checkpoints():
            self._repository.delete_artifacts(CHECKPOINTS)

    @property
    def _place(self) -> str:
        """A server does not tell where it keeps artifacts, unless the driver has its setting too."""
        destination, uri = os.environ.get("MLFLOW_ARTIFACTS_DESTINATION"), urlsplit(self._uri)
        if destination and uri.scheme == "mlflow-artifacts":
            return (destination if "://" in destination else quote(destination)).rstrip("/") + uri.path
        return self._uri

    def _link(self, source: Path, run_folder: str) -> bool:
        target = Path(unquote(run_folder), CHECKPOINTS, source.name)
        with suppress(OSError):  # another disk, or one without links
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            os.link(source, target)
            if source.name in self._stored_checkpoints():
                return True
            target.unlink()  # the server has another disk at this path
        return False

    def _put_file(self, folder: Folder, name: str, under: str | None) -> None:
        if folder.exists(name):
            with folder.fetched(name) as path:
                self._repository.log_artifact(str(path), under)

    def _stored_checkpoints(self) -> dict[str, int | None]:
        return {Path(each.path).name: each.file_size for each in self._repository.list_artifacts(CHECKPOINTS)}
