"""A trial as Ray Tune runs it: one step at a time, with its weights on their way to the search folder."""

import gc
import socket
import time
import traceback
from dataclasses import dataclass, replace
from typing import Any

import ray
import torch
from ray import tune

from tuning.cluster.plan import Plan
from tuning.record.entries import RecordedStep, Trial, now
from tuning.record.folder import Folder, StorageError
from tuning.record.record import trial_folder
from tuning.record.weights import read_weights
from tuning.selection import predictions_in
from tuning.terminal import redact
from tuning.worker.saving import MOST_HELD, Saver
from tuning.worker.worker import Run, Training, Worker
from vhaf.compute import gpu, memory
from vhaf.encoder.cache import EncoderCache
from vhaf.errors import DivergedError, VhafError, first_line
from vhaf.training.steps import Step, best_index, is_complete, steps_since_best

_STATE_BYTES_PER_SECOND = 5e6  # a small state is cheap, so it is saved more often than the study demands


@dataclass(frozen=True, repr=False)
class Start:
    """The trial as the driver has it. Tune would take a mapping apart, and put it into file names."""

    trial: Trial
    gpus: float = 0  # its share


@dataclass(frozen=True)
class Report:
    """A worker's word to the driver: the trial as it is now, or why no trial can run here."""

    trial: Trial | None = None
    problem: str | None = None
    wants_restart: bool = False


def resources_for(plan: Plan, config: dict[str, Any]) -> tune.PlacementGroupFactory:
    bundle = {"CPU": plan.cpus, "GPU": config["start"].gpus, **plan.custom_resources}
    return tune.PlacementGroupFactory(
        [bundle], bundle_label_selector=[dict(plan.labels)] if plan.labels else None
    )


def describe(error: BaseException) -> str:
    text = first_line(error)
    if memory.has_run_out(error):
        return redact(f"out of memory: {text}")
    return redact(text if isinstance(error, VhafError) else f"{type(error).__name__}: {text}")


def resumed(training: Training, trial: Trial, worker: Worker, folder: Folder) -> Run:
    """The trial as it stood after its last recorded step."""
    if trial.ran_out and worker.cache is not None:
        worker.cache.clear()
        worker = replace(worker, cache=EncoderCache(0))
    trainer = training.trainer(trial, worker)
    if trial.resume:
        trainer.load_state(read_weights(folder, trial.resume))
    # Steps since that state are trained again. Their scores are known, and scoring changes no weight.
    for step in trial.steps:
        if step.episodes > trainer.episodes:
            trainer.train(step.episodes - trainer.episodes)
    return trainer


class TrialWorker(tune.Trainable):
    """An error in a trial is reported, not raised, so Tune retries only what has ruined a worker."""

    def setup(  # type: ignore[override]
        self, config: dict[str, Any], training: Training, worker: Worker, waits_for_storage: bool
    ) -> None:
        self._training, self._study, self._waits_for_storage = training, training.study, waits_for_storage
        self._worker, self._saver = replace(worker, cache=EncoderCache(worker.resources.cache_gb)), Saver()
        self._running: Run | None = None
        self.reset_config(config)
        gc.collect()
        gc.freeze()  # or the collection between two trials would walk all that was imported, for 0.3 s

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        start: Start = self.config.pop("start")
        self._trial, self._card = start.trial, None
        if start.gpus and (plan := self._worker.plan):
            self._worker = replace(self._worker, plan=replace(plan, gpus=start.gpus))
            self._card = ray.get_runtime_context().get_node_id(), *ray.get_gpu_ids()
        self._state_saved = time.monotonic()
        if self._running:
            self._running = None
            gc.collect()
            torch.cuda.empty_cache()
        return True

    def cleanup(self) -> None:
        self._saver.settle(0)

    def step(self) -> dict[str, Any]:
        try:
            report = self._attempt()
            self._saver.settle(0 if self._waits_for_storage else MOST_HELD)
        except StorageError as error:
            report = Report(problem=f"a worker on {socket.gethostname()} {error}")
        except gpu.UnusableGpu as error:
            report = Report(problem=f"the node {error}")
        trial = report.trial
        if trial is None or trial.has_failed or report.wants_restart:
            return {"report": report, "done": True}
        return {
            "report": report,
            "done": trial.has_ended,
            "episodes": trial.episodes,
            "score": trial.steps[-1].score,
            "best_score": trial.best.score,
            "card": self._card,
        }

    def _attempt(self) -> Report:
        try:
            self._trial = self._advanced(self._trial)
        except (StorageError, gpu.UnusableGpu):
            raise
        except DivergedError as error:
            return Report(self._trial.but(state="diverged", error=str(error)))
        except Exception as error:
            self._saver.settle(0)  # the trial may go on elsewhere
            return self._after_failure(self._trial, error)
        return Report(self._trial)

    def _after_failure(self, trial: Trial, error: Exception) -> Report:
        if self._worker.plan and self._worker.plan.gpus and gpu.is_broken():
            raise error  # Tune then ends this process, and gives the trial a new one
        if memory.has_run_out(error) and self._worker.has_remedy(trial):
            return Report(trial.but(ran_out=trial.ran_out + 1), wants_restart=True)
        return Report(
            trial.but(state="failed", error=describe(error), traceback=redact(traceback.format_exc()))
        )

    def _advanced(self, trial: Trial) -> Trial:
        folder, asha = trial_folder(self._worker.search_folder, trial.number), self._study.asha
        trainer = self._running = self._running or resumed(self._training, trial, self._worker, folder)
        step = self._training.step(trainer, asha.episodes_per_step)
        steps = self._with_checkpoint(trial, step, trainer, folder)
        trial = trial.but(steps=steps, hardware=f"{socket.gethostname()}, {self._worker.hardware(trial)}")
        if is_complete(steps, asha.max_steps, trial.params["patience"]):
            return trial.but(state="finished")
        state = trainer.state()
        cheap_after = sum(tensor.nbytes for tensor in state.values()) / _STATE_BYTES_PER_SECOND
        due_in = self._state_saved + min(cheap_after, self._study.resources.save_every) - time.monotonic()
        if due_in > 0:
            if due_in < 2 * step.seconds:
                self._saver.expect("resume", state)
            return trial
        self._state_saved = time.monotonic()
        return trial.but(resume=self._saver.save(folder, f"resume-{step.episodes:07d}", state, trial.resume))

    def _with_checkpoint(self, trial: Trial, step: Step, trainer: Run, folder: Folder) -> list[RecordedStep]:
        files, keeps_all = {}, self._study.resources.keep_checkpoints == "all"
        if steps_since_best([*trial.steps, step]) == 0:
            checkpoint, before = trainer.checkpoint(step), trial.best.model_dump() if trial.steps else {}
            for kind, tensors in ("predictions", predictions_in(checkpoint)), ("checkpoint", checkpoint):
                superseded = None if keeps_all and kind == "checkpoint" else before.get(kind)
                files[kind] = self._saver.save(folder, f"{kind}-{step.episodes:07d}", tensors, superseded)
        steps = [*trial.steps, RecordedStep(**step.model_dump(), at=now(), **files)]
        # Only the best step keeps its table, or it would be most of the record.
        dropped: dict[str, Any] = {
            "thresholds": [],
            "predictions": None,
            **({} if keeps_all else {"checkpoint": None}),
        }
        best = best_index(steps)
        return [
            each if index == best else each.model_copy(update=dropped) for index, each in enumerate(steps)
        ]
