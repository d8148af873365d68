"""A comparison's folder: its tables, and a search folder for each column."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from tuning.record.entries import Entry, Search
from tuning.record.folder import Folder
from tuning.record.lookup import check_is_unused, check_same_search, choose_folder
from tuning.studies.study import Study
from tuning.tasks import task_type
from tuning.tasks.task import Task

COMPARISON = "comparison.json"


def comparison_folder(out: str | None, study_name: str, study: Study) -> Folder:
    folder = choose_folder(out, study_name, study, "comparison")
    if not folder.exists(COMPARISON):
        check_is_unused(folder, "comparison")
    return folder


def claim(folder: Folder) -> None:
    Entry().write(folder, COMPARISON)


@dataclass(frozen=True)
class Column:
    task: Task
    folder: Folder
    earlier: Search | None

    @classmethod
    def open(cls, study: Study, comparison: Folder) -> Self:
        task, shape = task_type(study).load(study).settled(), study.episode
        fingerprint = task.fingerprint()
        # By content alone, so that the data may move.
        folder = comparison / f"{shape.ways}-way-{shape.shots}-shot-{fingerprint[:10]}"
        return cls(task, folder, check_same_search(folder, task.study, fingerprint))


def data_name(study: Study, all_studies: list[Study]) -> str:
    """The last part of the data's path, unless another data set has it too."""

    def whole(each: Study) -> str:
        return each.data if isinstance(each.data, str) else re.sub(r"\.\w+$", "", each.data["test"])

    name = PurePath(whole(study)).name
    namesakes = {whole(each) for each in all_studies if PurePath(whole(each)).name == name}
    return name if name and len(namesakes) == 1 else whole(study)
