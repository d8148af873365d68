"""The folder that a command means: a new one, or that of the same search, which it resumes."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tuning.record.entries import Search
from tuning.record.folder import PARTIAL, Folder, storage_root
from tuning.record.lock import HOLDER, LOCK, STOP
from tuning.record.record import SEARCH, VALIDATION
from tuning.record.split import ROWS
from tuning.record.tables import is_of_a_search
from tuning.studies.study import Study
from vhaf.encoder.source import content_hash, is_local
from vhaf.errors import InputError
from vhaf.storage import hash_json


@dataclass(frozen=True)
class Found:
    folder: Folder
    study: Study  # with the names that its models have in that search
    moved: dict[str, str] = field(default_factory=dict)  # those names → the command's


def choose_folder(out: str | None, study_name: str, study: Study, fingerprint: str) -> Folder:
    if out:
        folder = Folder.at(out)
    else:
        # Without the defaults, so that a setting added in a later release renames no search.
        settings = _renamed(study.deciding(exclude_defaults=True), _local_contents(study))
        folder = storage_root() / f"{_stem(study_name)}-{hash_json([settings, fingerprint])[:10]}"
    if "/runtime_resources/working_dir_files/" in folder.path:
        raise InputError(
            f"--out: {folder} lies in Ray's temporary copy of the project; give an absolute path"
        )
    if folder.on_disk and folder.on_disk.is_file():
        raise InputError(f"--out: {folder} is a file; give a folder")
    return folder


def begun_study(out: str | None, study_name: str) -> Study | None:
    """That of the search in the folder `out`, unless it was begun under another name."""
    for _, search in _searches(out, study_name) if out else ():
        if search.study_name in (None, study_name):
            return Study.parse(search.study)
    return None


def find_search(
    out: str | None, study_name: str, meanings: Sequence[Study], fingerprint: str
) -> Found | None:
    """The search that one of `meanings` began, on the same data and on local models of the same content."""
    contents = {name: content for study in meanings for name, content in _local_contents(study).items()}
    searches = [pair for pair in _searches(out, study_name) if pair[1].data_fingerprint == fingerprint]
    for study in meanings:
        for folder, search in searches:
            recorded = {content: name for name, content in search.revisions.items() if is_local(content)}
            names = {name: recorded.get(content, content) for name, content in contents.items()}
            same = study.but(space=_renamed(study.space, names))
            if same.deciding() == Study.parse(search.study).deciding():
                return Found(folder, same, {old: new for new, old in names.items()})
    return None


def _searches(out: str | None, study_name: str) -> Iterator[tuple[Folder, Search]]:
    named = re.compile(rf"{re.escape(_stem(study_name))}-[0-9a-f]{{10}}")
    for folder in [Folder.at(out)] if out else storage_root().folders():
        if (out or named.fullmatch(folder.name)) and folder.exists(SEARCH):
            with suppress(InputError):  # if it is the one that is meant, opening it will say so
                yield folder, Search.read(folder, SEARCH)


def _stem(study_name: str) -> str:
    return re.sub(r"[^\w-]+", "-", Path(study_name).stem)


def _local_contents(study: Study) -> dict[str, str]:
    space = study.search_space
    names = {
        name
        for model in space.models
        for part in ("encoder", "mlm")
        for name in space.extremes(model, part, study.episode)
    }
    return {name: content_hash(path) for name in names if (path := Path(name).expanduser()).is_dir()}


def _renamed(settings: Any, names: Mapping[str, str], key: str = "") -> Any:
    if isinstance(settings, dict):
        return {key: _renamed(value, names, key) for key, value in settings.items()}
    if key not in ("encoder", "mlm"):
        return settings
    return (
        [names.get(each, each) for each in settings]
        if isinstance(settings, list)
        else names.get(settings, settings)
    )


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
