"""Runs a queue of trials in Ray Tune."""

import gc
import logging
import os
import tempfile
from dataclasses import replace
from functools import partial

from ray import tune

from tuning.cluster.probe import SHARED_STORAGE
from tuning.driver.launch import Launch
from tuning.driver.progress import show_progress
from tuning.driver.recorder import Recorder
from tuning.driver.supervisor import Halt, NextTrial, Supervisor, TrialQueue
from tuning.record.record import Record
from tuning.terminal import say
from tuning.worker.trial import TrialWorker, resources_for
from vhaf.errors import VhafError

_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output prints a banner even when told to be silent
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # a failed trial reports no score
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # nothing is ever restored from Tune's state
}


def run_trials(launch: Launch, record: Record, queue: TrialQueue) -> None:
    has_work = queue.sampler or not all(trial.has_ended for trial in queue.listed)
    if has_work and (lost := _tune(launch, record, queue)):
        say(f"The last step of trial {', '.join(map(str, lost))} did not reach the folder, and runs again")
        if _tune(launch, record, replace(queue, listed=list(map(record.trial, lost)), is_repair=True)):
            raise VhafError(f"the workers' files do not appear in {record.folder}; {SHARED_STORAGE}")


def _tune(launch: Launch, record: Record, queue: TrialQueue) -> list[int]:
    """The trials whose last files were lost."""
    study = launch.study
    os.environ.update(_TUNE_SETTINGS, TUNE_MAX_PENDING_TRIALS_PG=str(launch.plan.concurrent))
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    # In a repair, a write that fails is reported with its step, which tells the cause.
    trainable = tune.with_parameters(
        TrialWorker, training=launch.task.training, worker=launch.worker, waits_for_storage=queue.is_repair
    )
    with (
        tempfile.TemporaryDirectory(prefix="vhaf-tune-", ignore_cleanup_errors=True) as scratch,
        show_progress(record, study) as progress,
    ):
        recorder = Recorder(record)
        supervisor = Supervisor(launch, record, queue, progress, recorder)
        tuner = tune.Tuner(
            tune.with_resources(trainable, partial(resources_for, launch.plan)),
            tune_config=tune.TuneConfig(
                search_alg=NextTrial(supervisor),
                scheduler=supervisor.scheduler,
                num_samples=-1,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(
                name=f"vhaf-{record.search.id[:8]}",
                storage_path=scratch,
                callbacks=[supervisor],
                failure_config=tune.FailureConfig(max_failures=study.resources.retries),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        )
        # Collections would walk all that was imported, and come many times for each result.
        gc.freeze()
        gc.set_threshold(20_000)
        try:
            tuner.fit()
        except Halt as halt:
            raise halt.args[0] from None
        finally:
            recorder.seconds = launch.clock.seconds
            lost = recorder.close()
    supervisor.ask_for_no_nodes()
    recorder.check()
    is_paused = any(trial.state == "paused" for trial in record.trials)
    if supervisor.end == "space":
        say(f"The space holds only {len(record.searched)} different configurations")
    if queue.sampler and study.budget.time and (supervisor.end == "time" or is_paused):
        record.update_search(used_up=study.budget.time)
    return lost
