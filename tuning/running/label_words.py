"""The masked language model's candidates, computed once for all trials and kept for later searches."""

import io
import math
import uuid
from collections.abc import Iterable
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from tuning.record.entries import Trial
from tuning.record.folder import Folder
from tuning.running.launch import Launch
from tuning.running.plan import Plan
from tuning.running.shipping import Shipment
from tuning.running.workload import Workload, claim_hardware
from tuning.studies.study import Study
from tuning.terminal import say
from vhaf.augmentation.candidates import CandidateModel, Candidates, Prompt
from vhaf.augmentation.labels import voters
from vhaf.data.dataset import Dataset
from vhaf.data.episodes import EpisodeSampler
from vhaf.home import vhaf_home

_FORMAT = 1
_PROMPTS_PER_TASK = {False: 1000, True: 20_000}  # without and with a GPU; an interruption loses one task's


def prompts_of(sampler: EpisodeSampler, episodes: int, label_words_from: str) -> set[Prompt]:
    """Only those that the first `episodes` ask about: a short search needs a fraction of a corpus."""
    prompts: set[Prompt] = set()
    seen: set[str] = set()
    for index in range(episodes):
        support = sampler.episode(index).support
        if label_words_from == "support" or not seen.issuperset(support.classes):
            prompts.update(chain.from_iterable(voters(support, label_words_from, sampler.corpus)))
            seen.update(support.classes)
    return prompts


def workload_for(launch: Launch, dataset: Dataset, trials: Iterable[Trial]) -> Workload:
    augmented = [trial for trial in trials if trial.params["m"]]
    settings = [(each.params["mlm"], each.params["label_words_from"], each.seed) for each in augmented]
    return workload_with(launch, dataset, settings)


def workload_with(launch: Launch, dataset: Dataset, settings: Iterable[tuple[str, str, int]]) -> Workload:
    """With the candidates for trials of each (mlm, label_words_from, seed)."""
    study = launch.study
    val = EpisodeSampler(dataset.val, study.episode, "val")
    prompts: dict[str, set[Prompt]] = {}
    for mlm, source, seed in sorted(set(settings)):
        train = EpisodeSampler(dataset.train, study.episode, "train", seed)
        prompts.setdefault(mlm, set()).update(
            prompts_of(train, study.asha.max_episodes, source),
            prompts_of(val, study.evaluation.val_episodes, source),
        )
    candidates = {mlm: candidates_for(launch, mlm, wanted) for mlm, wanted in prompts.items()}
    return Workload(study, launch.plan, dataset.train, dataset.val, launch.models, candidates)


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
        calls = [(launch.study, launch.plan, launch.models, mlm, part) for part in parts]
        for done, (position, candidates) in enumerate(launch.run_tasks(_compute, calls), start=1):
            computed = dict(zip(parts[position], candidates, strict=True))
            _write(shared, computed.items())
            found |= computed
            if rounds > 1:
                say(f"  {done / count:.0%}")
    _write(own, found.items())
    return kept | found


def _compute(study: Study, plan: Plan, models: Shipment, mlm: str, prompts: list[Prompt]) -> list[Candidates]:
    return CandidateModel(models[mlm], claim_hardware(study, plan))(prompts)


def _read(folder: Folder, wanted: set[Prompt]) -> dict[Prompt, Candidates]:
    found = {}
    for name in sorted(folder.files()):
        if not name.startswith("."):
            for row in pq.read_table(io.BytesIO(folder.read(name))).to_pylist():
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
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), content)
    folder.write(f"{uuid.uuid4().hex}.parquet", content.getvalue())
