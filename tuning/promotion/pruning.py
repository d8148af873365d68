"""Frees the checkpoints that nobody will promote."""

from mlflow import MlflowClient

from tuning.record.entries import Trial, ranked
from tuning.record.record import Record, trial_folder
from tuning.record.weights import selected
from tuning.tracking.artifacts import RunArtifacts
from tuning.tracking.store import Store


def dispensable(record: Record, client: MlflowClient, keep: int) -> list[tuple[Trial, int]]:
    """The trials whose checkpoints can go, and their bytes. An unfinished trial needs its own to go on."""
    ended = [
        trial
        for trial in record.trials
        if trial.has_ended and not trial.awaits_test and trial.role != "untrained"
    ]
    top = ranked(trial for trial in ended if not trial.confirms)[:keep]
    protected = {trial.number for trial in top} | {each.trial for each in record.promotions()}
    if record.first:  # a winner is tested against it, and selection may yet want the best or the fastest
        chosen = (selected(record, cost) for cost in {None, 1, record.study.prediction_cost})
        protected |= {trial.number for trial in (record.first, *chosen)}
    if winner := record.search.winner:
        protected |= {number for number in (winner.number, winner.partner) if number is not None}
    found = []
    for trial in ended:
        if trial.checkpoints and trial.number not in protected:
            run_id = record.links.trial_runs[trial.number]
            if not client.search_model_versions(f"run_id = '{run_id}'"):  # registered by other means
                sizes = trial_folder(record.folder, trial.number).files()
                found.append((trial, sum(sizes.get(name, 0) for name in trial.checkpoints)))
    return found


def free(record: Record, trial: Trial, store: Store, client: MlflowClient) -> None:
    """MLflow first: while the record still names the files, running this again finishes the job."""
    run_id = record.links.trial_runs[trial.number]
    RunArtifacts(store, client.get_run(run_id).info.artifact_uri).delete_checkpoints()
    client.set_tag(run_id, "checkpoints", "deleted by vhaf prune")
    record.save_trial(trial.but(steps=[step.model_copy(update={"checkpoint": None}) for step in trial.steps]))
