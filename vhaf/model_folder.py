"""A trained model as a folder that loads with no network and no other file."""

import json
import shutil
import tempfile
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from vhaf import __version__, checkpoints
from vhaf.config import Config
from vhaf.data.episodes import EpisodeShape
from vhaf.detector import Detector
from vhaf.encoder.source import ModelSource
from vhaf.errors import InputError, first_line
from vhaf.hardware import Hardware
from vhaf.hashing import hash_file, hash_json

FORMAT = 1
MANIFEST = "model.json"


class Provenance(BaseModel):
    """What a model was trained on, and how it scored."""

    episode: EpisodeShape
    seed: int
    episodes: int
    data_fingerprint: str
    classes: dict[str, list[str]]  # of each split
    metrics: dict[str, float]


class Manifest(BaseModel):
    format: int = FORMAT
    vhaf_version: str = __version__
    params: dict[str, Any]
    provenance: Provenance
    files: dict[str, str]  # path → SHA-256

    def fingerprint(self) -> str:
        return hash_json([self.params, self.files])


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; give a new or empty folder")


def save_model(detector: Detector, provenance: Provenance, folder: Path) -> None:
    """The folder appears whole or not at all."""
    check_free(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        staged = Path(scratch, "model")
        detector.encoder.network.save_pretrained(staged / "encoder")
        detector.encoder.pretrained.tokenizer.save_pretrained(staged / "encoder")
        checkpoints.save(detector.head.state_dict(), staged / "head.safetensors")
        if mlm := detector.label_writer.mlm:
            (staged / "mlm").mkdir()
            for path in mlm.files():
                shutil.copyfile(path, staged / "mlm" / path.name)
        for path in staged.glob("encoder/*.safetensors"):  # written for their owner alone
            shutil.copymode(staged / "head.safetensors", path)
        files = {
            path.relative_to(staged).as_posix(): hash_file(path)
            for path in staged.rglob("*")
            if path.is_file()
        }
        manifest = Manifest(params=detector.config.params(), provenance=provenance, files=files)
        (staged / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        staged.replace(folder)


def locate(model: str | Path) -> Path:
    """The folder of a model that is given by its path or by a URI such as models:/vhaf@champion."""
    scheme = str(model).partition(":/")[0]
    # An entry point, because this library must load where MLflow's side of the project does not.
    for fetcher in entry_points(group="vhaf.model_uris", name=scheme) if ":/" in str(model) else ():
        return Path(fetcher.load()(str(model)))
    return Path(model).expanduser()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        hint = f"; did you mean {folder / 'best'}?" if (folder / "best" / MANIFEST).is_file() else ""
        raise InputError(f"{folder} is not a model folder: it has no {MANIFEST}{hint}")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] == FORMAT:
            return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {first_line(error)}") from None
    raise InputError(f"{path} has format {fields['format']}, and this vhaf reads {FORMAT}; upgrade vhaf")


def load_model(folder: Path, hardware: Hardware) -> Detector:
    manifest = read_manifest(folder)
    for name, digest in manifest.files.items():
        if not (folder / name).is_file():
            raise InputError(f"the model folder {folder} is damaged: {name} is missing")
        if hash_file(folder / name) != digest:
            raise InputError(f"the model folder {folder} is damaged: {name} has changed")
    sources = {
        part: ModelSource(str(folder / part), manifest.fingerprint(), folder / part)
        for part in ("encoder", "mlm")
    }
    detector = Detector(Config.from_params(manifest.params), sources, hardware)
    head = folder / "head.safetensors"
    try:
        detector.head.load_state_dict(checkpoints.load(head, str(head)))
    except RuntimeError:
        raise InputError(
            f"the model folder {folder} is damaged: {MANIFEST} does not fit the weights"
        ) from None
    return detector
