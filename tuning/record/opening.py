"""Opens or creates a search's record, and makes sure that an existing one is for the same search."""

import uuid
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from tuning.record.entries import Search, now
from tuning.record.folder import PARTIAL, Folder
from tuning.record.lock import HOLDER, LOCK, STOP, Guard
from tuning.record.pinned import keep_local_models
from tuning.record.record import IGNORE, IGNORED, SEARCH, VALIDATION, Record
from tuning.record.split import ROWS
from tuning.record.tables import is_of_a_search
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.tasks.task import Task
from tuning.versions import versions
from vhaf.encoder.source import content_hash, is_local
from vhaf.errors import InputError


def check_is_unused(folder: Folder, wanted: str) -> None:
    present = {path.name for path in folder.on_disk.glob("*")} if folder.on_disk else set(folder.files())
    # These are of a start that was cut short.
    present -= {name for name in present & {VALIDATION, ROWS} if is_of_a_search(folder, name)}
    if any(name not in (HOLDER, LOCK, STOP) and not name.startswith(PARTIAL) for name in present):
        raise InputError(f"--out: {folder} holds other files and no {wanted}; give a new or empty folder")


def check_same_search(
    folder: Folder, study: Study, fingerprint: str, moved: Collection[str] = ()
) -> Search | None:
    """The search that `folder` holds, or None if it is new."""
    if not folder.exists(SEARCH):
        check_is_unused(folder, "search")
        return None
    search = Search.read(folder, SEARCH)
    before = Study.parse(search.study)
    if before.task != study.task:
        raise InputError(
            f"{folder} holds a search of the task {before.task}, not {study.task}. Give another --out"
        )
    different = list(_differences(before.deciding(), study.deciding()))
    if fingerprint != search.data_fingerprint:
        different.append(f"the sentences or labels differ from those that {before.data} had")
    different += [
        f"the files of {name} have changed"
        for name, revision in search.revisions.items()
        if is_local(revision)
        and name not in moved
        and (path := Path(name).expanduser()).is_dir()
        and content_hash(path) != revision
    ]
    if different:
        raise InputError(f"{folder} holds another search: {'; '.join(different)}. Give another --out")
    return search


def _differences(before: Mapping[str, Any], after: Mapping[str, Any], where: str = "") -> Iterator[str]:
    for key in {**before, **after}:
        old, new = before.get(key, "not set"), after.get(key, "not set")
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new, f"{where}{key}.")
        elif old != new:
            yield f"{where}{key} was {old} and is now {new}"


def open_or_create(
    folder: Folder,
    study_name: str,
    task: Task,
    fingerprint: str,
    pretrained: PretrainedModels,
    guard: Guard,
    earlier: str | None = None,
) -> Record:
    """`guard` is that of the folder's lock, which must be held."""
    study = task.study
    if not (check_same_search(folder, study, fingerprint, pretrained.sources)):
        search = Search(
            id=uuid.uuid4().hex,
            name=folder.name,
            study=study.model_dump(),
            study_name=study_name,
            data_fingerprint=fingerprint,
            classes=task.classes(),
            revisions=pretrained.revisions(),
            versions=versions(),
            started=now(),
            earlier=earlier,
        )
        task.keep_split(folder)
        record = Record.create(folder, search, task.validation())
    else:
        record = Record.open(folder)
    record.guard = guard
    if folder.on_disk and not folder.exists(IGNORE):
        folder.write(IGNORE, IGNORED)
    keep_local_models(folder, pretrained.sources)
    return record
