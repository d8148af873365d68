"""What the record's JSON files hold. Times are milliseconds since 1970."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from tuning.formats import FORMAT, READABLE, upgraded_entry
from tuning.record.folder import Folder
from vhaf.errors import InputError, first_line
from vhaf.training.steps import Step, best_index

SearchState = Literal["running", "finished", "interrupted", "failed"]
TrialState = Literal[SearchState, "pruned", "paused", "diverged"]  # the clock pauses a trial


class Damaged(InputError):
    """A file of the record is not what was written."""


def now() -> int:
    return round(time.time() * 1000)


def _read_json(folder: Folder, name: str) -> Any:
    """Arrow asks a bucket for a file's size and then for so many bytes, which cuts one that is replaced."""
    for _ in range(0 if folder.on_disk else 3):
        with suppress(ValueError):
            return json.loads(folder.read(name))
    return json.loads(folder.read(name))


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT

    @classmethod
    def read(cls, folder: Folder, name: str) -> Self:
        try:
            fields = _read_json(folder, name)
            if fields["format"] in READABLE:
                return cls.model_validate(upgraded_entry(fields))
        except (ValueError, KeyError, TypeError) as error:
            raise Damaged(f"{folder / name} is damaged: {first_line(error)}") from None
        raise InputError(
            f"{folder / name} has format {fields['format']}, and this vhaf reads up to {FORMAT}; upgrade it"
        )

    def write(self, folder: Folder, name: str) -> None:
        folder.write(name, self.model_dump_json(indent=1).encode())

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class RecordedStep(Step):
    at: int
    checkpoint: str | None = None  # a file in the trial's folder, for the best step or each that improved
    predictions: str | None = None  # a file beside it: what the best step said about the validation data


class Trial(Entry):
    number: int
    params: dict[str, Any]  # as suggested
    seed: int = 0
    role: Literal["search", "rerun", "reference", "compared", "untrained", "average"] = "search"
    origin: int | None = None  # the trial whose configuration a rerun has
    averages: list[tuple[int, int]] = []  # the trials and episodes of an average, which format 3 could have
    method: str | None = None  # its row in a comparison
    state: TrialState = "running"
    started: int
    ended: int | None = None
    steps: list[RecordedStep] = []
    resume: str | None = None  # the file with a recent step's weights and optimiser
    ran_out: int = 0  # of memory, so many times
    error: str | None = None
    traceback: str | None = None
    hardware: str | None = None  # of the latest step
    # Only of a comparison's run, the first trial and the untrained encoder, where it chooses nothing.
    test: dict[str, float] = {}

    @property
    def model(self) -> str:
        return self.params["model"]

    @property
    def purpose(self) -> str:
        """Empty for a trial of the search itself."""
        if self.role == "untrained":
            return "the untrained encoder" + " with refinement" * self.params.get("refinement", False)
        if self.role == "average":
            return f"the weight average of trials {', '.join(str(number) for number, _ in self.averages)}"
        of = f"trial {self.origin}" if self.role == "rerun" else "the paper's setting"
        return "" if self.role == "search" else f"{self.method or of} with seed {self.seed}"

    @property
    def is_searched(self) -> bool:
        """Not a rerun that confirms a winner, an average or the untrained encoder."""
        return self.role in ("search", "compared")

    @property
    def confirms(self) -> bool:
        return self.role in ("rerun", "reference")

    @property
    def awaits_test(self) -> bool:
        return self.role == "compared" and self.state == "finished" and not self.test

    @property
    def has_ended(self) -> bool:
        return self.state not in ("running", "interrupted", "paused")

    @property
    def has_failed(self) -> bool:
        return self.state in ("failed", "diverged")

    def is_whole(self, max_steps: int) -> bool:
        """Whether it has trained to its full length, on one fold at least."""
        return self.state == "finished" or len(self.steps) >= max_steps

    @property
    def episodes(self) -> int:
        return self.steps[-1].episodes if self.steps else 0

    @property
    def best(self) -> RecordedStep:
        return self.steps[best_index(self.steps)]

    @property
    def standing(self) -> tuple[float, ...]:
        """Higher is better. A score on more rows counts before any on fewer."""
        return -self.best.folds_left, *self.best.rank, -self.number

    @property
    def kept_params(self) -> dict[str, Any]:
        """Those of its best checkpoint."""
        return self.params | (self.best.kept if self.steps else {})

    @property
    def checkpoints(self) -> list[str]:
        return [step.checkpoint for step in self.steps if step.checkpoint]

    @property
    def files(self) -> set[str]:
        return {*self.checkpoints, *filter(None, [self.resume, *(step.predictions for step in self.steps)])}


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The trials that may win, best first by validation alone."""
    usable = [trial for trial in trials if trial.steps and not trial.has_failed]
    return sorted(usable, key=lambda trial: trial.standing, reverse=True)


class Selection(BaseModel):
    """Which trial is to be shipped, and under which settings it was chosen."""

    trial: int | None = None
    ships: str | None = None
    prediction_cost: float | None = None
    reruns: list[int] = []  # every one that was asked for, the failed ones too
    # Only from format 3 or before: a trial that answers together with it, and scores on fresh episodes.
    partner: int | None = None
    contenders: list[dict[str, Any]] = []
    playoff: list[dict[str, Any]] | None = None


class Winner(BaseModel):
    """The checkpoint that `best/` holds."""

    number: int
    episodes: int
    at: int
    test: dict[str, float]
    refitted_rows: int | None = None  # then `best/` has also trained on the validation and test rows
    partner: int | None = None
    finds_no_complaints: bool = False  # under a tenth of those in its validation and test rows
    scarce: dict[str, int] = {}  # the classes with too few rows to work, and their rows
    over_earlier: dict[str, float] = {}  # its paired gain over the winner of the search that it started from

    @classmethod
    def of(cls, trial: Trial, test: dict[str, float], **more: Any) -> Self:
        return cls(number=trial.number, episodes=trial.best.episodes, at=now(), test=test, **more)


class Search(Entry):
    id: str
    name: str
    study: dict[str, Any]
    study_name: str | None = None  # as the command gave it, where that is known
    data_fingerprint: str
    classes: dict[str, list[str]]  # of each split
    revisions: dict[str, str]  # of the pretrained models
    versions: dict[str, str]  # of the code and the libraries at the latest launch
    state: SearchState = "running"
    started: int
    ended: int | None = None
    seconds: float = 0  # of the time budget, used by all launches
    error: str | None = None
    warm_start: list[dict[str, Any]] = []  # another search's best configurations
    earlier: str | None = None  # that search's folder, if this one has kept its test rows
    costs: dict[str, float] = {}  # of predicting with each encoder, where the smallest has 1
    used_up: float = 0  # the time budget into which no more training fitted; only a larger one goes on
    shortfall: tuple[str, float] | None = None  # an encoder that got no whole trial, and the seconds it lacks
    # The encoders with no training. They have no numbers, and their files lie in the search's own folder.
    frozen: list[Trial] = []
    selection: Selection = Selection()
    winner: Winner | None = None
    reported: int | None = None  # when the latest launch wrote the report

    @property
    def untrained(self) -> Trial | None:
        """The best of them. One that wins is copied to the trials, so that it has a run and a number."""
        return next(iter(ranked(self.frozen)), None)


class Links(Entry):
    """Where the mirror is. MLflow's tags are the authority; this serves the summary while MLflow is away."""

    tracking_uri: str | None = None
    experiment_id: str | None = None
    run_id: str | None = None
    trial_runs: dict[int, str] = {}
    search_id: str | None = None  # that the runs are tagged with; in a copy, not the search's own


class Promotion(Entry):
    trial: int
    checkpoint: str
    tracking_uri: str
    name: str
    version: int
    alias: str
    decision: Literal["promoted", "forced", "refused"]
    reason: str
    figures: dict[str, float]
    at: int
