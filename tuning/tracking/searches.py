"""The searches that an MLflow knows of."""

from mlflow import MlflowClient
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from tuning.tracking.runs import runs_of
from tuning.tracking.store import Store


def _experiments(client: MlflowClient) -> list[str]:
    return [each.experiment_id for each in client.search_experiments()]


def known_folders(store: Store) -> list[dict[str, str]]:
    """The tags of each search's parent run, the latest first."""
    with store.connected() as client:
        found = client.search_runs(_experiments(client), "tags.folder != '' AND tags.`vhaf.search_id` != ''")
    return [run.data.tags for run in found]


def delete_runs(store: Store, search_id: str) -> int:
    """With their files, which MLflow itself would keep. A registered version has files of its own."""
    with store.connected() as client:
        runs = list(runs_of(client, _experiments(client), search_id))
        for run in runs:
            files = get_artifact_repository(run.info.artifact_uri, store.uri)
            for each in files.list_artifacts():
                files.delete_artifacts(each.path)
            client.delete_run(run.info.run_id)
    return len(runs)
