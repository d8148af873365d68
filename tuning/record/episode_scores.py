"""A trial's AUC and F1 on each episode, kept so that trials can be compared episode by episode."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from tuning.record.entries import FORMAT, Trial
from tuning.record.folder import Folder
from vhaf.evaluation import Evaluation


def _name(trial: Trial) -> str:
    return f"{trial.number:04d}.parquet"


def has_scores(folder: Folder, trial: Trial) -> bool:
    return folder.exists(_name(trial))


def write_scores(folder: Folder, trial: Trial, scored: Evaluation) -> None:
    content, columns = io.BytesIO(), {"auc": scored.auc_per_episode, "f1": scored.f1_per_episode}
    pq.write_table(pa.table(columns, metadata={"vhaf_format": str(FORMAT)}), content)
    folder.write(_name(trial), content.getvalue())


def read_scores(folder: Folder, trial: Trial) -> Evaluation:
    table = pq.read_table(io.BytesIO(folder.read(_name(trial))))
    return Evaluation(table["auc"].to_numpy(), table["f1"].to_numpy())
