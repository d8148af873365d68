"""The masked language model's candidates, computed once for all trials and kept for later searches."""

import math
import uuid
from collections.abc import Iterable
from functools import partial

import pyarrow as pa

from tuning.driver.launch import Launch
from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.record.tables import read_table, write_table
from tuning.tasks.task import Task, Voters
from tuning.terminal import say
from tuning.worker.jobs import find_label_words
from tuning.worker.workload import Workload
from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.storage.home import vhaf_home

_FORMAT = 1
_PROMPTS_PER_TASK = {False: 1000, True: 20_000}  # without and with a GPU; an interruption loses one task's


def workload_for(launch: Launch, task: Task, trials: Iterable[Trial]) -> Workload:
    return workload_with(launch, task, [each for trial in trials for each in trial.voters])


def workload_with(launch: Launch, task: Task, voters: Iterable[Voters]) -> Workload:
    prompts = sorted(task.practice.prompts(voters).items())
    candidates = {mlm: candidates_for(launch, mlm, wanted) for mlm, wanted in prompts}
    return Workload(launch.kit, task.practice, candidates)


def candidates_for(launch: Launch, mlm: str, prompts: set[Prompt]) -> dict[Prompt, Candidates]:
    """The search folder keeps its own copy, so that a search that resumes elsewhere sees the same words."""
    place = f"label-words/{_FORMAT}-{launch.models.sources[mlm].revision}"
    own, shared = launch.record.folder / place, Folder.at(vhaf_home() / "cache") / place
    kept = _read(own, prompts)
    if not (wanted := prompts - kept.keys()):
        return kept
    found = _read(shared, wanted)
    if missing := sorted(wanted - found.keys()):
        say(f"Asking {mlm} for label words: {len(missing):,} sentences, once")
        rounds = math.ceil(len(missing) / _PROMPTS_PER_TASK[launch.plan.gpus > 0] / launch.width)
        count = min(rounds * launch.width, math.ceil(len(missing) / 50))
        parts = [missing[start::count] for start in range(count)]
        calls = [partial(find_label_words, launch.kit, mlm, part) for part in parts]
        for done, (position, candidates) in enumerate(launch.run(calls), start=1):
            computed = dict(zip(parts[position], candidates, strict=True))
            _write(shared, computed.items())
            found |= computed
            if rounds > 1:
                say(f"  {done / count:.0%}")
    _write(own, found.items())
    return kept | found


def _read(folder: Folder, wanted: set[Prompt]) -> dict[Prompt, Candidates]:
    found = {}
    for name in sorted(folder.files()):
        if not name.startswith("."):
            for row in read_table(folder, name).to_pylist():
                if (prompt := Prompt(row["sentence"], row["label"])) in wanted:
                    found[prompt] = list(zip(row["words"], row["probabilities"], strict=True))
    return found


def _write(folder: Folder, entries: Iterable[tuple[Prompt, Candidates]]) -> None:
    rows = [
        {
            **prompt._asdict(),
            "words": [word for word, _ in found],
            "probabilities": [value for _, value in found],
        }
        for prompt, found in entries
    ]
    write_table(folder, f"{uuid.uuid4().hex}.parquet", pa.Table.from_pylist(rows))
