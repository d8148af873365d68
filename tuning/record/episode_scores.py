"""A trial's AUC and F1 on each episode, kept so that trials can be compared episode by episode."""

import pyarrow as pa

from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.tables import read_table, write_table
from vhaf.episodic.evaluation import Evaluation

CONFIRMATION, TEST = "confirmation", "test"  # the folders of a search's scores, and of a comparison's


def scores_name(trial: Trial, episodes: int) -> str:
    # A trial that the time budget cut short may go on, and find a better step.
    return f"{trial.number:04d}{f'-{episodes}' * (trial.role == 'search')}.parquet"


def _name(trial: Trial) -> str:
    return scores_name(trial, trial.best.episodes if trial.steps else 0)


def has_scores(folder: Folder, trial: Trial) -> bool:
    return folder.exists(_name(trial))


def write_scores(folder: Folder, trial: Trial, scored: Evaluation) -> None:
    write_table(folder, _name(trial), pa.table({"auc": scored.auc_per_episode, "f1": scored.f1_per_episode}))


def read_scores(folder: Folder, trial: Trial) -> Evaluation:
    table = read_table(folder, _name(trial))
    return Evaluation(table["auc"].to_numpy(), table["f1"].to_numpy())
