"""Model work on recorded checkpoints, as Ray tasks, since the driver's node may have no GPU."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tuning.record.entries import Trial
from tuning.record.export import restore
from tuning.record.folder import Folder
from tuning.running.label_words import candidates_for, prompts_of
from tuning.running.launch import Launch
from tuning.running.plan import Plan
from tuning.running.shipping import Shipment
from tuning.running.workload import claim_hardware
from tuning.studies.study import Study
from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode, EpisodeSampler
from vhaf.detector import Detector


@dataclass(frozen=True)
class Job:
    """`work` for a trial's best checkpoint, on a sampler's first episodes."""

    work: Callable[[Detector, list[Episode], Corpus], Any]
    trial: Trial
    sampler: EpisodeSampler
    episodes: int


def run_jobs(launch: Launch, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
    """(position in `jobs`, result) as each ends."""
    shared = launch.study, launch.plan, launch.models, launch.record.folder
    return launch.run_tasks(_run, [(*shared, job, _label_words(launch, job)) for job in jobs])


def _label_words(launch: Launch, job: Job) -> dict[Prompt, Candidates]:
    params = job.trial.params
    if not params["m"]:
        return {}
    return candidates_for(
        launch, params["mlm"], prompts_of(job.sampler, job.episodes, params["label_words_from"])
    )


def _run(
    study: Study, plan: Plan, models: Shipment, folder: Folder, job: Job, candidates: dict[Prompt, Candidates]
) -> Any:
    detector = restore(folder, job.trial, models.__getitem__, claim_hardware(study, plan), candidates)
    return job.work(detector, job.sampler.first(job.episodes), job.sampler.corpus)
