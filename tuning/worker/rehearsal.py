"""A few real updates of each model on this node, to find what fails and to measure time and memory."""

import gc
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tuning.record.entries import Trial
from tuning.worker.trial import describe
from tuning.worker.worker import Run, Training, Worker
from vhaf.augmentation.candidates import CandidateModel, Prompt
from vhaf.compute import memory
from vhaf.encoder.cache import EncoderCache
from vhaf.errors import InputError, VhafError
from vhaf.models.config import uses_mlm
from vhaf.training.steps import Step

_HEADROOM = 1.25  # for longer sentences than these, and for the gaps between tensors
_UPDATES = {False: 1, True: 10}  # off and on a GPU: to warm up, and again to be timed
_VALIDATED_SENTENCES = {False: 50, True: 100_000}
_HARMLESS = {"m": 0, "lr": 1e-6, "head_lr": 1e-6}  # so that only the machine can make it fail


@dataclass(frozen=True)
class Pace:
    model: str
    episodes_per_second: float
    validation_seconds: float

    def faster(self, factor: float) -> "Pace":
        return Pace(self.model, self.episodes_per_second * factor, self.validation_seconds / factor)


@dataclass(frozen=True)
class Rehearsal:
    host: str
    device: str
    precision: str
    paces: list[Pace]
    ran_out: list[str]  # the models that do not fit without being cut into pieces
    peak_bytes: int
    total_bytes: int

    def needed_bytes(self, cache_gb: float) -> float:
        return _HEADROOM * self.peak_bytes + cache_gb * 1e9 + memory.CONTEXT_BYTES

    def trials_that_fit(self, cache_gb: float) -> int:
        return 1 if self.ran_out else max(1, int(self.total_bytes // self.needed_bytes(cache_gb)))


RoundTrip = Callable[[Trial, Worker, Run, Step], None]  # the rest of a trial's life, for `vhaf doctor`


def rehearse(
    worker: Worker,
    training: Training,
    configurations: Sequence[Mapping[str, Any]],
    round_trip: RoundTrip | None = None,
    folds: int = 1,
) -> Rehearsal:
    trials = [Trial(number=0, params={**params, **_HARMLESS}, started=0) for params in configurations]
    worker, hardware, host = (
        replace(worker, cache=EncoderCache(0)),
        worker.hardware(trials[0]),
        socket.gethostname(),
    )
    short, scale = training.abridged(_VALIDATED_SENTENCES[hardware.is_gpu])
    paces, ran_out = [], []
    for params, trial in zip(configurations, trials, strict=True):
        try:
            if round_trip and uses_mlm(params):
                CandidateModel(worker.find(params["mlm"]), hardware)([Prompt("The soup was cold.", "food")])
            paces.append(_pace(short, scale, trial, worker, round_trip, folds))
        except InputError:
            raise
        except Exception as error:
            if not memory.has_run_out(error):
                raise VhafError(f"{trial.model} fails on {host} ({hardware}): {describe(error)}") from None
            ran_out.append(trial.model)
        gc.collect()
    peak, total = memory.peak_bytes(hardware), memory.total_bytes(hardware)
    return Rehearsal(host, hardware.device_name, hardware.precision, paces, ran_out, peak, total)


def _pace(
    training: Training, scale: float, trial: Trial, worker: Worker, then: RoundTrip | None, folds: int
) -> Pace:
    episodes = _UPDATES[worker.hardware(trial).is_gpu] * trial.params["episodes_per_update"]
    trainer = training.trainer(trial, worker)
    trainer.train(episodes)
    # While a trial trains its last fold, it keeps the weights and the optimiser of each earlier one.
    earlier_folds = [tensor.detach().clone() for _ in range(folds - 1) for tensor in trainer.state().values()]
    started = time.perf_counter()
    trainer.train(episodes)
    seconds = time.perf_counter() - started
    step = training.step(trainer, 0)
    del earlier_folds
    if then:
        then(trial, worker, trainer, step)
    return Pace(trial.model, episodes / seconds, scale * step.seconds)
