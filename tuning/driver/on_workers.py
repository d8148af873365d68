"""Model work outside the trials, as Ray tasks, since the driver's node may have no GPU."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tuning.cluster.nodes import live_nodes
from tuning.driver.launch import Launch
from tuning.record.entries import Trial
from tuning.worker.jobs import Work, do, score_on_episodes
from tuning.worker.workload import plan_for
from vhaf.augmentation.candidates import Prompt
from vhaf.augmentation.labels import prompts_of
from vhaf.data.episodes import EpisodeSampler
from vhaf.episodic.evaluation import Evaluation


@dataclass(frozen=True)
class Job:
    work: Work
    trial: Trial
    prompts: Callable[[], set[Prompt]] = set  # that `work` needs, where the trial has m > 0


def run_jobs(launch: Launch, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
    """(position in `jobs`, result) as each ends."""
    plan = max((plan_for(job.trial, launch.plan) for job in jobs), key=lambda plan: plan.gpus)
    launch = replace(launch, plan=plan.for_one_task(live_nodes()) if len(jobs) == 1 else plan)
    return launch.run(
        [
            partial(do, launch.kit, job.work, job.trial, job.prompts() if job.trial.voters else set())
            for job in jobs
        ]
    )


def evaluate_on_workers(
    launch: Launch, trials: Sequence[Trial], sampler: EpisodeSampler, episodes: int
) -> Iterator[tuple[Trial, Evaluation]]:
    """Each trial's best checkpoint on a sampler's first episodes."""
    work = partial(score_on_episodes, launch.record.folder, sampler, episodes)
    jobs = [
        Job(work, trial, partial(prompts_of, sampler, episodes, trial.params["label_words_from"]))
        for trial in trials
    ]
    return ((trials[position], scored) for position, scored in run_jobs(launch, jobs))
