"""Many files, or a few huge ones, as pieces that are labelled apart. A piece's output is whole or absent."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from tuning.record.folder import Folder
from vhaf.data.formats import OPENERS
from vhaf.data.inputs import Input
from vhaf.data.options import ReadOptions
from vhaf.data.per_file import read_where_they_fit
from vhaf.data.writers import write_table
from vhaf.errors import InputError
from vhaf.export.recipe import ClassifierRecipe
from vhaf.export.runtime import OnnxDecider, is_export
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.tables import Labelling

PIECE_ROWS = 50_000


@dataclass(frozen=True)
class Job:
    source: Folder
    target: Folder
    options: ReadOptions
    labelling: Labelling
    suffix: str

    def output_name(self, file: str, start: int) -> str:
        return f"{file}.{start:09d}{self.suffix}"

    def open(self, path: Path) -> Input:
        return read_where_they_fit(path, self.options, lambda options: Input.open(path, options))[0]

    def count(self, file: str) -> int:
        with self.source.fetched(file) as path:
            return sum(1 for _ in self.open(path).texts())


def input_files(location: str) -> tuple[Folder, dict[str, int]]:
    """A folder's or a prefix's data files with their sizes, or the one file that `location` names."""
    folder = Folder.at(location)
    parent = replace(folder, path=str(PurePosixPath(folder.path).parent))
    if (size := parent.size(folder.name)) is not None:
        return parent, {folder.name: size}
    files = {
        name: size
        for name, size in sorted(folder.files().items())
        if PurePosixPath(name).suffix.lower() in (*OPENERS, ".txt")
        and not any(part.startswith((".", "_", "~$")) for part in PurePosixPath(name).parts)
    }
    if not files:
        raise InputError(f"{folder} has no file to label ({', '.join(OPENERS)}, .txt)")
    return folder, files


class Labeller:
    """In a worker, which may share no disk with the driver: the model's files come with it."""

    def __init__(self, job: Job, recipe: ClassifierRecipe, files: Any, *, on_gpu: bool, exact: bool) -> None:
        import ray

        self._job, self._scratch = job, tempfile.TemporaryDirectory(prefix="vhaf-model-")
        folder = Path(self._scratch.name)
        for name, content in ray.get(files[0]).items():
            Folder.at(folder).write(name, content)
        if is_export(folder):
            self._classifier = Classifier([OnnxDecider(folder, exact=exact, threads=1)])
            return
        from vhaf.compute.hardware import Hardware

        hardware = Hardware.granted_gpu if on_gpu else partial(Hardware.detect, allow_gpu=False)
        self._classifier = replace(recipe, folder=folder).in_torch(hardware("float32" if exact else "auto"))

    def __call__(self, piece: Mapping[str, Any]) -> dict[str, Any]:
        job, name = self._job, self._job.output_name(piece["file"], piece["start"])
        with (
            job.source.fetched(piece["file"]) as path,
            tempfile.TemporaryDirectory(prefix="vhaf-piece-") as scratch,
        ):
            table = job.labelling.table(
                self._classifier, job.open(path), start=piece["start"], stop=piece["stop"]
            )
            write_table(written := Path(scratch, f"piece{job.suffix}"), table)
            job.target.upload(written, name)
        return {"rows": piece["stop"] - piece["start"]}


def pieces_of(counts: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    for file, count in counts.items():
        for start in range(0, count, PIECE_ROWS):
            yield {"file": file, "start": start, "stop": min(start + PIECE_ROWS, count)}
