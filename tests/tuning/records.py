"""Records written without training, and the check that MLflow mirrors one exactly."""

from collections import Counter

from mlflow import MlflowClient

from tuning.record.entries import RecordedStep, Search, Trial, now
from tuning.record.record import Record, trial_folder
from tuning.studies.study import Study
from vhaf.data.dataset import load_split
from vhaf.data.episodes import EpisodeShape
from vhaf.models.config import EpisodeConfig

STATUS = {
    "finished": "FINISHED",
    "pruned": "FINISHED",
    "paused": "FINISHED",
    "interrupted": "KILLED",
    "running": "RUNNING",
}


def make_trial(number, aucs=(), state="finished", params=None, episodes_per_step=10):
    steps = [
        RecordedStep(
            episodes=episodes_per_step * (index + 1),
            train_loss=1 - auc,
            val_auc=auc,
            val_auc_margin=0.01,
            val_f1=auc - 0.1,
            val_f1_margin=0.01,
            seconds=1,
            at=1_700_000_000_000 + index,
            checkpoint=f"checkpoint-{index}.safetensors" if auc > max(aucs[:index], default=0) else None,
        )
        for index, auc in enumerate(aucs)
    ]
    times = {"started": now(), "ended": None if state == "running" else now()}
    return Trial(
        number=number,
        params=params or EpisodeConfig.usual_params("vhaf", 5, 5),
        state=state,
        steps=steps,
        **times,
    )


def make_record(folder, study=None):
    search = Search(
        id=folder.name,
        name=folder.name,
        study=(study or Study()).model_dump(),
        data_fingerprint="0" * 64,
        classes={"train": [], "test": []},
        revisions={},
        versions={"vhaf": "0"},
        started=now(),
    )
    return Record.create(folder, search, load_split("sample", "val", EpisodeShape()))


def add_trial(record, *arguments, **options):
    trial = make_trial(*arguments, **options)
    for name in trial.checkpoints:
        trial_folder(record.folder, trial.number).write(name, name.encode())
    record.save_trial(trial)
    return trial


def assert_mirrored(record, uri):
    """One parent, one child for each trial, each point once, each checkpoint, and the true states."""
    client, links = MlflowClient(uri), record.links
    runs = client.search_runs([links.experiment_id], f"tags.`vhaf.search_id` = '{record.search.id}'")
    assert Counter(run.info.run_id for run in runs) == Counter([links.run_id, *links.trial_runs.values()])
    assert len(runs) == len(record.trials) + 1
    assert client.get_run(links.run_id).info.status == STATUS.get(record.search.state, "FAILED")
    for trial in record.trials:
        run = client.get_run(links.trial_runs[trial.number])
        assert run.data.tags["mlflow.parentRunId"] == links.run_id
        assert (run.data.tags["state"], run.info.status) == (trial.state, STATUS.get(trial.state, "FAILED"))
        study = Study.parse(record.search.study)
        undecided = () if trial.has_ended else study.tuned_in_trial(trial.model)
        params = {
            name: str(value)
            for name, value in study.acting(trial.kept_params).items()
            if name not in undecided
        }
        assert run.data.params == params
        for name in ("val_auc", "val_f1", "train_loss"):
            points = sorted((p.step, p.value) for p in client.get_metric_history(run.info.run_id, name))
            assert points == [(step.episodes, getattr(step, name)) for step in trial.steps]
        assert run.data.metrics.get("best_val_auc") == (trial.best.val_auc if trial.steps else None)
        sizes = trial_folder(record.folder, trial.number).files()
        stored = {each.path: each.file_size for each in client.list_artifacts(run.info.run_id, "checkpoints")}
        expected = [] if trial.state == "running" else trial.checkpoints
        assert stored == {f"checkpoints/{name}": sizes[name] for name in expected}
