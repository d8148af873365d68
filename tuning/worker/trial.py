"""A trial as Ray Tune runs it: one step at a time, each left in the search folder."""

import gc
import secrets
import socket
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ray import tune

from tuning.record.entries import RecordedStep, Trial, now
from tuning.record.folder import Folder, StorageError
from tuning.record.record import TRIAL, trial_folder
from tuning.redaction import redact
from vhaf.errors import DivergedError, VhafError, first_line
from vhaf.training.steps import best_index, is_complete, steps_since_best

if TYPE_CHECKING:
    from tuning.worker.workload import Run, Workload


@dataclass(frozen=True)
class Report:
    """A worker's word to the driver: the trial as it is now, or why the storage let it down."""

    trial: Trial | None = None
    storage_error: str | None = None


def describe(error: BaseException) -> str:
    text = first_line(error)
    if isinstance(error, MemoryError) or any(
        sign in text for sign in ("out of memory", "can't allocate memory")
    ):
        return redact(f"out of memory: {text}")
    return redact(text if isinstance(error, VhafError) else f"{type(error).__name__}: {text}")


class TrialWorker(tune.Trainable):
    """An error in a trial is reported, not raised, so Tune retries only what killed a worker.

    Whether new, retried or resumed by a later launch, a trial starts from what the record says.
    """

    def setup(self, config: dict[str, Any], folder: Folder, workload: "Workload") -> None:  # type: ignore[override]
        self._search_folder, self._workload = folder, workload
        self._current: tuple[Trial, Run] | None = None

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._current = None
        gc.collect()
        self._workload.check_health()
        return True

    def step(self) -> dict[str, Any]:
        folder = trial_folder(self._search_folder, self.config["number"])
        try:
            trial = self._advance(folder)
        except StorageError as error:
            return _result(Report(storage_error=f"a worker on {socket.gethostname()} {error}"))
        return _result(Report(trial))

    def _advance(self, folder: Folder) -> Trial:
        trial = self._current[0] if self._current else Trial.read(folder, TRIAL)
        try:
            run = self._current[1] if self._current else self._workload.start(trial, folder)
            trial = self._after_step(trial, run, folder)
        except StorageError:
            raise
        except DivergedError as error:
            return trial.but(state="diverged", error=str(error))
        except Exception as error:
            return trial.but(state="failed", error=describe(error), traceback=redact(traceback.format_exc()))
        self._current = trial, run
        return trial

    def _after_step(self, trial: Trial, run: "Run", folder: Folder) -> Trial:
        step = run.step()
        steps = [*trial.steps, step]
        complete = is_complete(steps, self._workload.study.asha.max_steps, trial.params["patience"])

        def keep(kind: str, write: Callable[[Folder, str], None]) -> str:
            # Never the same name twice: a worker that was given up for lost may still be writing.
            name = f"{kind}-{step.episodes:07d}-{secrets.token_hex(3)}.safetensors"
            write(folder, name)
            return name

        is_best = steps_since_best(steps) == 0
        checkpoint = keep("checkpoint", partial(run.write_checkpoint, step=step)) if is_best else None
        resume = None if complete else keep("resume", run.write_resume_state)
        recorded = [*trial.steps, RecordedStep(**step.model_dump(), at=now(), checkpoint=checkpoint)]
        best = best_index(recorded)
        return trial.but(
            state="finished" if complete else "running",
            # Only the best step keeps its table, or it would be most of the record.
            steps=[
                each if index == best else each.model_copy(update={"thresholds": []})
                for index, each in enumerate(recorded)
            ],
            resume=resume,
            hardware=f"{socket.gethostname()}, {self._workload.hardware}",
        )


def _result(report: Report) -> dict[str, Any]:
    trial = report.trial
    if trial is None or trial.has_failed:
        return {"report": report, "done": True}
    return {
        "report": report,
        "done": trial.has_ended,
        "episodes": trial.episodes,
        "best_score": trial.best.score,
    }
