"""The searches that an MLflow knows of, and which folder their runs belong to."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from tuning.record.entries import Search
from tuning.record.folder import Folder
from tuning.record.record import SEARCH, Record, read_links
from tuning.tracking.store import Store, experiment_name
from vhaf.errors import VhafError
from vhaf.storage import hash_json

SEARCH_TAG, FOLDER_TAG = "vhaf.search_id", "folder"


class Owner(NamedTuple):
    search_id: str  # as the runs are tagged
    folder: str


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        yield from (page := search(page_token=token))
        if not (token := page.token):
            return


def runs_of(client: MlflowClient, experiments: list[str], search_id: str) -> Iterator[Run]:
    return every_page(partial(client.search_runs, experiments, f"tags.`{SEARCH_TAG}` = '{search_id}'"))


def _experiments_of(record: Record, client: MlflowClient) -> list[str]:
    current = client.get_experiment_by_name(experiment_name())
    return list(filter(None, {record.links.experiment_id, current.experiment_id if current else None}))


def _owners(client: MlflowClient, experiments: list[str], condition: str) -> Iterator[Owner]:
    """From the searches' parent runs, the latest first."""
    wanted = f"tags.{FOLDER_TAG} != '' AND tags.`{SEARCH_TAG}` {condition}"
    for run in every_page(partial(client.search_runs, experiments, wanted)) if experiments else ():
        yield Owner(run.data.tags[SEARCH_TAG], run.data.tags[FOLDER_TAG])


def known_searches(store: Store) -> list[Owner]:
    with store.connected() as client:
        experiments = [each.experiment_id for each in every_page(client.search_experiments)]
        return list(_owners(client, experiments, "!= ''"))


def owner_for(record: Record, store: Store, client: MlflowClient) -> Owner:
    """The runs that mirror this folder. They follow a folder that has moved, and a copy gets its own."""
    mine = Owner(record.links.search_id or record.search.id, str(record.folder))
    known = next(_owners(client, _experiments_of(record, client), f"= '{mine.search_id}'"), mine)
    try:
        if known == mine or (other := Folder.at(known.folder)).is_same_place(record.folder):
            return mine
        if not (other.exists(SEARCH) and Search.read(other, SEARCH).id == record.search.id):
            may_be_on_another_machine = (
                store.is_server and other.on_disk and not other.on_disk.parent.exists()
            )
            return known if may_be_on_another_machine else mine
        if store.is_copy_of(read_links(other).tracking_uri):  # then the original has its own runs
            return mine
    except VhafError:  # it cannot be read from here, so it may well be there
        return known
    return mine._replace(search_id=hash_json(mine)[:32])


def delete_runs(record: Record, store: Store, client: MlflowClient, search_id: str) -> int:
    """With their files, which MLflow itself would keep. A registered version has files of its own."""
    experiments = _experiments_of(record, client)
    runs = list(runs_of(client, experiments, search_id)) if experiments else []
    for run in sorted(
        runs, key=lambda run: FOLDER_TAG in run.data.tags
    ):  # last, the one that names the owner
        files = get_artifact_repository(run.info.artifact_uri, store.uri)
        for each in files.list_artifacts():
            files.delete_artifacts(each.path)
        client.delete_run(run.info.run_id)
    return len(runs)
