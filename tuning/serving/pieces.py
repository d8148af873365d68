"""Many files, or a few huge ones, as pieces that are labelled apart. A piece's output is whole or absent."""

import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from tuning.record.folder import Folder
from vhaf.data.formats import OPENERS
from vhaf.data.inputs import Input
from vhaf.data.notes import tell_columns
from vhaf.data.options import ReadOptions
from vhaf.data.writers import write_table
from vhaf.data.writers.plain import schema_of
from vhaf.data.writers.workbook import check_fits_a_sheet
from vhaf.errors import InputError
from vhaf.prediction.export.recipe import ClassifierRecipe
from vhaf.prediction.export.runtime import is_export, open_export
from vhaf.prediction.tables import Labelling

PIECE_ROWS = 50_000
PIECE_NAME = re.compile(r".+\.\d{9,}\.(parquet|csv|jsonl|xlsx)", re.DOTALL)  # as `Job.output_name` makes it


@dataclass(frozen=True)
class Job:
    source: Folder
    target: Folder
    options: ReadOptions
    labelling: Labelling
    suffix: str

    def output_name(self, file: str, start: int) -> str:
        return f"{file}.{start:09d}{self.suffix}"

    def count(self, files: Collection[str]) -> dict[str, int]:
        """Each file's rows. This also finds a broken one before any node is paid for."""

        def rows_of(file: str) -> int:
            with self.source.fetched(file) as path:
                given = Input.open(path, self.options)
                if not given.is_plain:
                    tell_columns(Path(file), text=[given.table.columns[given.text_position]])
                if self.suffix == ".xlsx":
                    check_fits_a_sheet(given.table, 0, in_pieces=True)
                return given.count()

        with ThreadPoolExecutor(8) as pool:
            return dict(zip(files, pool.map(rows_of, files), strict=True))

    def cut(self, file: str, wanted: Collection[int]) -> Iterator[tuple[str, Input]]:
        """The pieces that start at these rows, each with the name of its output. The file is fetched once."""
        with self.source.fetched(file) as path:
            given = Input.open(path, self.options)
            if self.suffix == ".parquet":  # the same for all of its pieces
                given = replace(given, table=replace(given.table, schema=schema_of(given.table)))
            rows = given.table.whole_rows()
            for start in range(0, max(wanted) + 1, PIECE_ROWS):
                piece = list(islice(rows, PIECE_ROWS))
                if start in wanted:
                    yield self.output_name(file, start), given.holding(piece)


def input_files(location: str) -> tuple[Folder, dict[str, int]]:
    """A folder's or a prefix's data files with their sizes, or the one file that `location` names."""
    folder = Folder.at(location)
    parent = replace(folder, path=folder.path.rpartition("/")[0])
    if "/" in folder.path and (size := parent.size(folder.name)) is not None:  # a bucket is no file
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

    def __init__(
        self, job: Job, recipe: ClassifierRecipe, files: Mapping[str, bytes], *, on_gpu: bool, exact: bool
    ) -> None:
        self._job, self._scratch = job, tempfile.TemporaryDirectory(prefix="vhaf-model-")
        folder = Path(self._scratch.name)
        for name, content in files.items():
            Folder.at(folder).write(name, content)
        if is_export(folder):
            self._classifier = open_export(folder, exact=exact, threads=1)
            return
        from vhaf.compute.hardware import Hardware

        hardware = Hardware.granted_gpu if on_gpu else partial(Hardware.detect, allow_gpu=False)
        self._classifier = replace(recipe, folder=folder).model(hardware("float32"), exact=exact).classifier()

    def label(self, name: str, piece: Input) -> None:
        with tempfile.TemporaryDirectory(prefix="vhaf-piece-") as scratch:
            written = Path(scratch, f"piece{self._job.suffix}")
            write_table(written, self._job.labelling.table(self._classifier, piece))
            self._job.target.upload(written, name)
