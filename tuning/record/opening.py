"""Finds a study's search folder, and makes sure that an existing one is for the same search."""

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tuning.record.entries import Search, now
from tuning.record.folder import PARTIAL, Folder
from tuning.record.lock import HOLDER, LOCK
from tuning.record.record import SEARCH, VALIDATION, Record
from tuning.studies.inputs import PretrainedModels
from tuning.studies.study import Study
from tuning.tasks.task import Task
from tuning.versions import versions
from vhaf.errors import InputError
from vhaf.storage.hashing import hash_json
from vhaf.storage.home import vhaf_home


def storage_root() -> Folder:
    return Folder.at(os.environ.get("VHAF_STORAGE") or vhaf_home() / "searches")


def choose_folder(out: str | None, study_name: str, study: Study, fingerprint: str) -> Folder:
    if out:
        folder = Folder.at(out)
    else:
        name = re.sub(r"[^\w-]+", "-", Path(study_name).stem)
        # Without the defaults, so that a setting added in a later release renames no search.
        folder = (
            storage_root() / f"{name}-{hash_json([study.deciding(exclude_defaults=True), fingerprint])[:10]}"
        )
    if "/runtime_resources/working_dir_files/" in folder.path:
        raise InputError(
            f"--out: {folder} lies in Ray's temporary copy of the project; give an absolute path"
        )
    if folder.on_disk and folder.on_disk.is_file():
        raise InputError(f"--out: {folder} is a file; give a folder")
    return folder


def check_is_unused(folder: Folder, wanted: str) -> None:
    present = (path.name for path in folder.on_disk.glob("*")) if folder.on_disk else folder.files()
    if any(name not in (HOLDER, LOCK, VALIDATION) and not name.startswith(PARTIAL) for name in present):
        raise InputError(f"--out: {folder} holds other files and no {wanted}; give a new or empty folder")


def check_same_search(folder: Folder, study: Study, fingerprint: str) -> Search | None:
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


def open_or_create(folder: Folder, task: Task, fingerprint: str, pretrained: PretrainedModels) -> Record:
    """Call this with the folder locked."""
    study = task.study
    if not (check_same_search(folder, study, fingerprint)):
        search = Search(
            format=study.format,
            id=uuid.uuid4().hex,
            name=folder.name,
            study=study.model_dump(),
            data_fingerprint=fingerprint,
            classes=task.classes(),
            revisions=pretrained.revisions(),
            versions=versions(),
            started=now(),
        )
        return Record.create(folder, search, task.validation())
    return Record.open(folder)
