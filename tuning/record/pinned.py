"""A search's pretrained models, whatever has become of their names. It keeps a copy of a local one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tuning.record.folder import Folder
from vhaf.encoder.source import ModelSource, content_hash, is_local, resolve
from vhaf.errors import InputError
from vhaf.storage import created_once, vhaf_home

MODELS = "models"


@dataclass(frozen=True)
class Pinned:
    folder: Folder
    revisions: Mapping[str, str] = field(default_factory=dict)  # by the names that the search began with
    moved: Mapping[str, str] = field(default_factory=dict)  # where such a model is now

    def __call__(self, name: str) -> ModelSource:
        revision = self.revisions.get(name)
        if not (revision and is_local(revision)):
            return resolve(name, revision)
        for path in (Path(self.moved.get(name, name)).expanduser(), self._kept(revision)):
            if path and path.is_dir() and content_hash(path) == revision:
                return ModelSource(name, revision, path.resolve())
        raise InputError(
            f"the files of {name} have moved or changed since the search began; "
            "resume it once with --set encoder=FOLDER, and it keeps a copy"
        )

    def _kept(self, revision: str) -> Path | None:
        kept = self.folder / f"{MODELS}/{revision}"
        if kept.on_disk or not (names := kept.files()):
            return kept.on_disk
        with created_once(cached := vhaf_home() / "cache" / MODELS / revision) as partial:
            for name in names if partial else ():
                kept.download(name, (partial or cached) / name)
        return cached


def keep_local_models(folder: Folder, sources: Mapping[str, ModelSource]) -> None:
    for source in (source for source in sources.values() if is_local(source.revision)):
        kept = folder / f"{MODELS}/{source.revision}"
        present = kept.files()
        for path in (path for path in source.files() if path.name not in present):
            kept.upload(path, path.name)
