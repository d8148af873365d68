"""The time and the disk that a search is likely to take."""

import math
import shutil
from collections.abc import Sequence
from statistics import fmean

from tuning.cluster.plan import Plan
from tuning.driver.launch import Launch
from tuning.driver.rehearsing import measured, rehearse_for_launch
from tuning.studies.duration import roughly
from tuning.studies.study import Study
from tuning.terminal import say
from tuning.worker.rehearsal import Pace

_HEAD_BYTES = 0.9  # for each byte of one encoder layer: VHAF's on BERT-base, at the largest shipped d3


def print_estimates(launch: Launch, *, is_pruned: bool = True) -> None:
    rehearsals = rehearse_for_launch(launch, is_dry=True)
    plan, study = measured(launch, rehearsals).plan, launch.study
    steps = likely_steps(study) if is_pruned else study.asha.max_steps
    longest = study.asha.max_steps * launch.task.models_per_trial  # with all folds
    if paces := [pace for each in rehearsals for pace in each.paces]:
        _print_time(
            study, plan.live_limit(launch.cluster.nodes), paces, steps if is_pruned else longest, longest
        )
    else:
        say("Time:      unknown until a node has run the models; `vhaf doctor` asks for one")
    _print_disk(launch, plan, steps)


def likely_steps(study: Study) -> float:
    """Of a trial. ASHA lets one in `reduction` pass each rung."""
    asha = study.asha
    begun = range(0, asha.max_episodes, asha.episodes_per_step)
    return sum(asha.reduction ** -sum(rung <= done for rung in asha.rungs) for done in begun)


def _print_time(study: Study, at_once: int, paces: Sequence[Pace], steps: float, longest: int) -> None:
    asha = study.asha
    step = fmean(
        asha.episodes_per_step / pace.episodes_per_second + pace.validation_seconds for pace in paces
    )
    searching = step * max(longest, study.budget.trials * steps / at_once)
    confirming = step * longest * math.ceil(study.reruns / at_once)
    total = min(searching, study.budget.time or math.inf) + confirming
    say(f"Time:      about {roughly(total)}, if a step takes {roughly(step)}, as the largest do")
    if study.budget.time and searching > study.budget.time:
        affordable = math.ceil(study.budget.trials * study.budget.time / searching)
        say(f"           the budget's time allows about {affordable} of the {study.budget.trials} trials")


def _print_disk(launch: Launch, plan: Plan, steps: float) -> None:
    study, pretrained = launch.study, launch.pretrained
    head = _HEAD_BYTES * max(pretrained.layer_bytes.values())
    usual, largest = pretrained.usual_trainable_bytes + head, pretrained.trainable_bytes + head
    winner = sum(path.stat().st_size for source in pretrained.sources.values() for path in source.files())
    trials, full = study.budget.trials, study.asha.max_steps
    likely_count = most_count = float(trials + study.reruns)
    if study.resources.keep_checkpoints == "all":
        likely_count, most_count = trials * steps + study.reruns * full, most_count * full
    likely, most = winner + likely_count * usual, winner + most_count * largest
    # A resume state holds each model's weights, their two moments and their average.
    copies = 3 + any(params["averaging"] for params in launch.heaviest)
    resuming = copies * largest * launch.task.models_per_trial * plan.live_limit(launch.cluster.nodes)
    say(f"Disk:      about {likely / 1e9:.1f} GB, at most {most / 1e9:.1f} GB")
    say("           as much again in MLflow, unless it shares this disk or bucket")
    say(f"           up to {resuming / 1e9:.1f} GB more while trials run, for resuming them")
    if path := launch.folder.on_disk:
        existing = next(each for each in (path, *path.parents) if each.exists())
        say(f"           {shutil.disk_usage(existing).free / 1e9:.0f} GB is free")
