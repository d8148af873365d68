"""Scores the best trial on the test classes, which nothing else sees, and writes `best/`."""

import tempfile
from pathlib import Path

from tuning.record.entries import Search, Trial, Winner, now
from tuning.record.export import provenance_of, restore
from tuning.record.folder import Folder
from tuning.record.record import BEST, Record
from tuning.running.label_words import candidates_for, prompts_of
from tuning.running.launch import Launch
from tuning.running.plan import Plan
from tuning.running.shipping import Shipment
from tuning.running.workload import claim_hardware
from tuning.studies.study import Study
from tuning.terminal import say
from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeSampler
from vhaf.evaluation import evaluate
from vhaf.model_folder import MANIFEST, save_model


def is_crowned(record: Record) -> bool:
    return record.winner_is_current and (record.folder / BEST).exists(MANIFEST)


def crown(launch: Launch, trial: Trial, test: Corpus) -> None:
    study, record = launch.study, launch.record
    say(f"Trial {trial.number} is the best on validation, and goes on to the test classes")
    candidates = {}
    if trial.params["m"]:
        sampler = EpisodeSampler(test, study.episode, "test")
        prompts = prompts_of(sampler, study.evaluation.test_episodes, trial.params["label_words_from"])
        candidates = candidates_for(launch, trial.params["mlm"], prompts)
    call = (study, launch.plan, launch.models, record.folder, record.search, trial, test, candidates)
    ((_, figures),) = launch.run_tasks(_test_and_export, [call])
    record.update_search(
        winner=Winner(number=trial.number, episodes=trial.best.episodes, at=now(), test=figures)
    )


def _test_and_export(
    study: Study,
    plan: Plan,
    models: Shipment,
    folder: Folder,
    search: Search,
    trial: Trial,
    test: Corpus,
    candidates: dict[Prompt, Candidates],
) -> dict[str, float]:
    detector = restore(folder, trial, models.__getitem__, claim_hardware(study, plan), candidates)
    episodes = EpisodeSampler(test, study.episode, "test").first(study.evaluation.test_episodes)
    figures = evaluate(detector, episodes, test).figures("test_")
    with tempfile.TemporaryDirectory(prefix="vhaf-best-") as scratch:
        model = Path(scratch, BEST)
        save_model(detector, provenance_of(search, trial, figures), model)
        _replace(folder / BEST, model)
    return figures


def _replace(best: Folder, model: Path) -> None:
    """The manifest goes first and comes last, so that a mixture of two models never loads."""
    names = {path.relative_to(model).as_posix() for path in model.rglob("*") if path.is_file()}
    best.delete(MANIFEST)
    for name in best.files().keys() - names:
        best.delete(name)
    for name in [*sorted(names - {MANIFEST}), MANIFEST]:
        best.upload(model / name, name)
