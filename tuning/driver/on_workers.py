"""Model work outside the trials, as Ray tasks, since the driver's node may have no GPU."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tuning.cluster.plan import Plan
from tuning.cluster.shipping import Shipment
from tuning.driver.label_words import candidates_for
from tuning.driver.launch import Launch
from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.weights import best_checkpoint
from tuning.studies.study import Study
from tuning.tasks.episodes import restore
from tuning.tasks.task import Workbench
from tuning.worker.workload import claim_hardware
from vhaf.augmentation.candidates import Prompt
from vhaf.augmentation.labels import prompts_of
from vhaf.data.episodes import EpisodeSampler
from vhaf.episodic.evaluation import Evaluation, evaluate


@dataclass(frozen=True)
class Job:
    work: Callable[[Trial, Workbench], Any]
    trial: Trial
    prompts: Callable[[], set[Prompt]] = set  # that `work` needs, where the trial has m > 0


def run_jobs(launch: Launch, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
    """(position in `jobs`, result) as each ends."""
    shared = launch.study, launch.plan, launch.models
    return launch.run_tasks(_run, [(*shared, job.work, job.trial, _label_words(launch, job)) for job in jobs])


def evaluate_on_workers(
    launch: Launch, trials: Sequence[Trial], sampler: EpisodeSampler, episodes: int
) -> Iterator[tuple[Trial, Evaluation]]:
    """Each trial's best checkpoint on a sampler's first episodes."""
    work = partial(_evaluate, launch.record.folder, sampler, episodes)
    jobs = [
        Job(work, trial, partial(prompts_of, sampler, episodes, trial.params["label_words_from"]))
        for trial in trials
    ]
    return ((trials[position], scored) for position, scored in run_jobs(launch, jobs))


def _evaluate(
    folder: Folder, sampler: EpisodeSampler, episodes: int, trial: Trial, bench: Workbench
) -> Evaluation:
    detector = restore(trial, best_checkpoint(folder, trial), bench)
    return evaluate(detector, sampler.first(episodes), sampler.corpus)


def _label_words(launch: Launch, job: Job) -> dict[str, Any]:
    return {mlm: candidates_for(launch, mlm, job.prompts()) for mlm, _, _ in job.trial.voters}


def _run(study: Study, plan: Plan, models: Shipment, work: Any, trial: Trial, candidates: Any) -> Any:
    return work(trial, Workbench(models.__getitem__, claim_hardware(study, plan), candidates))
