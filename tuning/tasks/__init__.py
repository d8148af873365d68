"""What a study trains for: new classes, by episodes, or the user's own. All else sees steps and scores."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuning.studies.study import Study
    from tuning.tasks.task import Task


def task_type(study: "Study") -> type["Task"]:
    from tuning.tasks.episodes import EpisodeTask
    from tuning.tasks.own import OwnTask

    return OwnTask if study.task == "own" else EpisodeTask
