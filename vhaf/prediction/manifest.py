"""What a model folder says of itself, and where the folder is. It needs no PyTorch."""

import json
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from vhaf import __version__
from vhaf.data.episodes import EpisodeShape
from vhaf.errors import InputError, first_line
from vhaf.prediction.decider import PARTNER
from vhaf.storage import hash_file, hash_json

FORMAT = 4  # 3 lacks only the calibration of polarity
MANIFEST = "model.json"
INT8 = "int8"  # the folder of a model's export in int8, which it has only where that was found harmless
# Until format 3, a model of own classes had the name of the paper that it borrows from.
EARLIER_NAMES = {"vhaf": "class-vectors", "proto-slwla": "class-vectors-tied"}


class Provenance(BaseModel):
    """What a model was trained on, and how it scored."""

    episode: EpisodeShape | None = None
    seed: int
    episodes: int
    data_fingerprint: str
    classes: dict[str, list[str]]  # of each split
    metrics: dict[str, float]


class OwnClasses(BaseModel):
    classes: list[str]
    is_refitted: bool  # then the metrics are those of the same configuration on fewer rows


class Manifest(BaseModel):
    format: int = FORMAT
    vhaf_version: str = __version__
    params: dict[str, Any]
    provenance: Provenance
    own: OwnClasses | None = None
    files: dict[str, str]  # path → SHA-256

    @property
    def computes_in_int8(self) -> bool:
        return any(name.startswith(f"{INT8}/") for name in self.files)

    @property
    def has_partner(self) -> bool:
        return f"{PARTNER}/{MANIFEST}" in self.files

    def fingerprint(self) -> str:
        return hash_json([self.params, self.files])


def model_files(folder: Path) -> list[str]:
    """Those that its manifest names. A folder that is no model has none."""
    return [*read_manifest(folder).files, MANIFEST] if (folder / MANIFEST).is_file() else []


class Located(NamedTuple):
    folder: Path
    support: dict[str, Any] | None = None  # that was fixed at its promotion


def locate(model: str | Path) -> Located:
    """The folder of a model that is given by its path or by a URI such as models:/vhaf@champion."""
    scheme = str(model).partition(":/")[0]
    # An entry point, because this library must load where MLflow's side of the project does not.
    for fetcher in entry_points(group="vhaf.model_uris", name=scheme) if ":/" in str(model) else ():
        return fetcher.load()(str(model))
    return Located(Path(model).expanduser())


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        hint = f"; did you mean {folder / 'best'}?" if (folder / "best" / MANIFEST).is_file() else ""
        raise InputError(f"{folder} is not a model folder: it has no {MANIFEST}{hint}")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] == 2:
            fields["params"]["model"] = EARLIER_NAMES[fields["params"]["model"]]
        if fields["format"] in range(1, FORMAT + 1):
            return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {first_line(error)}") from None
    raise InputError(
        f"{path} has format {fields['format']}, and this vhaf reads up to {FORMAT}; upgrade vhaf"
    )


def verified(folder: Path) -> Manifest:
    manifest = read_manifest(folder)
    for name, digest in manifest.files.items():
        if not (folder / name).is_file():
            raise damaged(folder, f"{name} is missing")
        if hash_file(folder / name) != digest:
            raise damaged(folder, f"{name} has changed")
    return manifest


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"the model folder {folder} is damaged: {cause}")
