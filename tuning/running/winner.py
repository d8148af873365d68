"""Scores the best trial on the test classes, which nothing else sees, and writes `best/`."""

import tempfile
from functools import partial
from pathlib import Path

from tuning.record.entries import Search, Trial, Winner, now
from tuning.record.export import provenance_of
from tuning.record.findings import Findings
from tuning.record.folder import Folder
from tuning.record.record import ANALYSIS, BEST, Record
from tuning.running.launch import Launch
from tuning.running.on_workers import Job, run_jobs
from tuning.terminal import say
from vhaf.analysis import analyse
from vhaf.data.corpus import Corpus
from vhaf.data.dataset import Dataset
from vhaf.data.episodes import Episode, EpisodeSampler
from vhaf.detector import Detector
from vhaf.evaluation import evaluate
from vhaf.model_folder import MANIFEST, save_model

_ANALYSED_EPISODES = 200


def is_crowned(record: Record) -> bool:
    return record.winner_is_current and (record.folder / BEST).exists(MANIFEST)


def crown(launch: Launch, trial: Trial, dataset: Dataset) -> None:
    shape, counts, record = launch.study.episode, launch.study.evaluation, launch.record
    say(f"Trial {trial.number} is the best on validation, and goes on to the test classes")
    export = partial(_test_and_export, record.folder, record.search, trial)
    jobs = [
        Job(export, trial, EpisodeSampler(dataset.test, shape, "test"), counts.test_episodes),
        # On validation, because users will choose by what the report shows them.
        Job(
            analyse,
            trial,
            EpisodeSampler(dataset.val, shape, "val"),
            min(_ANALYSED_EPISODES, counts.val_episodes),
        ),
    ]
    done = dict(run_jobs(launch, jobs))
    winner = Winner(number=trial.number, episodes=trial.best.episodes, at=now(), test=done[0])
    Findings(winner_at=winner.at, analysis=done[1]).write(record.folder, ANALYSIS)
    record.update_search(winner=winner)


def _test_and_export(
    folder: Folder, search: Search, trial: Trial, detector: Detector, episodes: list[Episode], test: Corpus
) -> dict[str, float]:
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
