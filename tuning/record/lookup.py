"""The folder that a command means: a new one, or that of the search which it resumes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tuning.record.entries import Search
from tuning.record.folder import Folder, storage_root
from tuning.record.record import SEARCH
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
