"""A search's record: a file for the search and one for each trial, written by one driver at a time."""

import json
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

from tuning.record.entries import Damaged, Links, Promotion, Search, SearchState, Trial, Winner, now, ranked
from tuning.record.folder import PARTIAL_NAME, Folder, StorageError
from tuning.record.tables import read_table, write_table
from tuning.studies.study import Study
from vhaf.data.corpus import Corpus
from vhaf.errors import InputError

SEARCH = "search.json"
TRIAL = "trial.json"
LINKS = "mlflow.json"
SUMMARY = "summary.json"
BEST = "best"
ANALYSIS = "analysis.json"
REPORT = "report.html"
VALIDATION = "validation.parquet"
TRIALS_TABLE = "trials.parquet"
PROMOTIONS = "promotions"
PROMOTION_NAME = re.compile(r"\d{13}\.json")
IGNORE = ".gitignore"
IGNORED = b"""\
# Written by vhaf, so that neither git nor `ray job submit --working-dir` takes the large files along.
*.safetensors
/best/
/label-words/
/models/
/report.html
/rows.parquet
/validation.parquet
"""
_TRIAL_PATH = re.compile(rf"\d{{4,}}/{re.escape(TRIAL)}")
_WEIGHTS_NAME = re.compile(r"(checkpoint|predictions|resume)-(\d{7,}-[0-9a-f]{6}|[0-9a-f]{32})\.safetensors")


def trial_path(number: int) -> str:
    return f"trials/{number:04d}"


def trial_folder(folder: Folder, number: int) -> Folder:
    """An untrained encoder has no number, and its files lie in the search's own folder."""
    return folder / trial_path(number) if number >= 0 else folder


def check_is_search(folder: Folder) -> None:
    if not folder.exists(SEARCH):
        raise InputError(f"{folder} is not a search folder: it has no {SEARCH}")


def read_links(folder: Folder) -> Links:
    """Without them, the runs are found again by their tags, in the MLflow that the summary names."""
    if not folder.exists(LINKS):
        return Links()
    with suppress(Damaged):
        return Links.read(folder, LINKS)
    with suppress(StorageError, ValueError, LookupError, TypeError):
        return Links(**json.loads(folder.read(SUMMARY))["mlflow"])
    return Links()


class Record:
    """Entries are immutable and are replaced once their file is written, so other threads may read them."""

    def __init__(self, folder: Folder, search: Search) -> None:
        self.folder, self.search = folder, search
        self.links = Links()
        self.guard: Callable[[], None] = lambda: None  # raises if the folder has passed to another process
        self.changes = 0
        self._trials: dict[int, Trial] = {}

    @classmethod
    def create(cls, folder: Folder, search: Search, validation: Corpus) -> Self:
        """The validation sentences are kept, so that promotion needs no data file."""
        write_table(
            folder, VALIDATION, validation.table, descriptions=json.dumps(dict(validation.descriptions))
        )
        search.write(folder, SEARCH)
        return cls(folder, search)

    @classmethod
    def open(cls, folder: Folder) -> Self:
        check_is_search(folder)
        record = cls(folder, Search.read(folder, SEARCH))
        record.links = read_links(folder)
        trials = folder / "trials"
        names = [name for name in trials.files() if _TRIAL_PATH.fullmatch(name)]
        with ThreadPoolExecutor(16) as pool:  # a bucket answers slowly, but many requests at once
            found = sorted(
                pool.map(lambda name: Trial.read(trials, name), names), key=lambda trial: trial.number
            )
        record._trials = {trial.number: trial for trial in found}
        return record

    @property
    def trials(self) -> list[Trial]:
        return list(self._trials.values())

    @property
    def searched(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.is_searched]

    @property
    def study(self) -> Study:
        return Study.parse(self.search.study)

    @property
    def leader(self) -> Trial | None:
        """The one that was selected or, until then, the best on validation."""
        number = self.search.selection.trial
        return next(iter(ranked(self.searched)), None) if number is None else self.trial(number)

    @property
    def first(self) -> Trial | None:
        """What the user would have had with no search: the earliest trial that worked."""
        return min(ranked(self.searched), key=lambda trial: trial.number, default=None)

    def leaderboard(self, most: int) -> list[Trial]:
        """The best trials, and the untrained encoder in its place."""
        leader, untrained = self.leader, self.search.untrained
        if leader and leader.role == "untrained":
            untrained = leader
        trials = ranked(self.searched)[:most]
        place = sum(trial.best.rank >= untrained.best.rank for trial in trials) if untrained else 0
        return [*trials[:place], *([untrained] if untrained else []), *trials[place:]]

    @property
    def winner(self) -> Winner | None:
        """What `best/` holds, as long as that is still the leader's checkpoint."""
        winner, leader = self.search.winner, self.leader
        wanted = leader and (leader.number, leader.best.episodes, self.search.selection.partner)
        return winner if winner and (winner.number, winner.episodes, winner.partner) == wanted else None

    @property
    def first_test(self) -> dict[str, float]:
        """The first trial's test scores, which are the winner's if it has won."""
        first, winner = self.first, self.winner
        if first and winner and (winner.number, winner.partner) == (first.number, None):
            return winner.test
        return first.test if first else {}

    def trial(self, number: int) -> Trial:
        return self._trials[number]

    def update_search(self, **changes: Any) -> None:
        search = self.search.but(**changes)
        search.write(self.folder, SEARCH)
        self.search = search
        self.changes += 1

    def save_trial(self, trial: Trial) -> None:
        """Write the trial, then delete what it no longer names."""
        folder, before = trial_folder(self.folder, trial.number), self._trials.get(trial.number)
        if trial.has_ended:
            trial = trial.but(resume=None)
        trial.write(folder, TRIAL)
        self._trials[trial.number] = trial
        self.changes += 1
        superseded = before.files - trial.files if before else set()
        for name in superseded.union(self.strays(trial) if trial.has_ended else ()):
            folder.delete(name)

    def interrupt_trials(self) -> None:
        for trial in self.trials:
            if trial.state == "running":
                self.save_trial(trial.but(state="interrupted", ended=now()))

    def end(self, state: SearchState, error: str | None = None, **more: Any) -> None:
        self.interrupt_trials()
        self.update_search(state=state, ended=now(), error=error, **more)

    def strays(self, trial: Trial) -> Iterator[str]:
        """Weights that a worker wrote and the trial does not name, as after a fault within a step."""
        unnamed = trial_folder(self.folder, trial.number).files().keys() - trial.files
        return (name for name in unnamed if _WEIGHTS_NAME.fullmatch(name) or PARTIAL_NAME.match(name))

    def validation(self) -> Corpus:
        table = read_table(self.folder, VALIDATION)
        return Corpus(table.replace_schema_metadata(), json.loads(table.schema.metadata[b"descriptions"]))

    def promotions(self) -> list[Promotion]:
        folder = self.folder / PROMOTIONS
        return [
            Promotion.read(folder, name) for name in filter(PROMOTION_NAME.fullmatch, sorted(folder.files()))
        ]

    def add_promotion(self, promotion: Promotion) -> None:
        """A file each, so that promoting needs no lock and works while the search runs."""
        promotion.write(self.folder / PROMOTIONS, f"{promotion.at}.json")
