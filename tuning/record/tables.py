"""Parquet files in a search folder, among them a comparison's test scores by episode or part of the rows."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from tuning.record.entries import Trial
from tuning.record.folder import Folder
from vhaf.metrics.estimates import Evaluation

_FORMAT = 1


def write_table(folder: Folder, name: str, table: pa.Table, **about: str) -> None:
    content = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"vhaf_format": str(_FORMAT), **about}), content)
    folder.write(name, content.getvalue())


def read_table(folder: Folder, name: str) -> pa.Table:
    return pq.read_table(io.BytesIO(folder.read(name)))


def is_of_a_search(folder: Folder, name: str) -> bool:
    try:
        with folder.fetched(name) as path:
            return b"vhaf_format" in (pq.read_schema(path).metadata or {})
    except (pa.ArrowException, OSError):
        return False


def scores_files(trial: Trial) -> list[str]:
    """A comparison's run has one. Another trial can have some from format 3 or before."""
    stem = f"{'test' if trial.role == 'compared' else 'confirmation'}/{trial.number:04d}"
    return [f"{stem}{f'-{step.episodes}' * (trial.role == 'search')}.parquet" for step in trial.steps]


def write_scores(folder: Folder, trial: Trial, scored: Evaluation) -> None:
    write_table(folder, scores_files(trial)[0], pa.table(scored.measures))


def read_scores(folder: Folder, trial: Trial) -> Evaluation:
    table = read_table(folder, scores_files(trial)[0])
    return Evaluation(**{f"{name}_E": table[name].to_numpy() for name in table.column_names})
