"""A trained model as a folder that loads with no network and no other file."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel

from vhaf import __version__
from vhaf.compute.hardware import Hardware
from vhaf.data.episodes import EpisodeShape
from vhaf.encoder.pretrained import load_encoder
from vhaf.encoder.source import ModelSource
from vhaf.episodic.config import Config
from vhaf.episodic.detector import Detector
from vhaf.errors import InputError, first_line
from vhaf.own.config import OwnConfig
from vhaf.own.fitted import Fitted
from vhaf.own.tagger import Tagger
from vhaf.storage import checkpoints
from vhaf.storage.hashing import hash_file, hash_json

FORMAT, OWN_FORMAT = 1, 2  # of a model that was trained on episodes, and of one that knows its classes
MANIFEST = "model.json"
_HEAD, _FITTED = "head.safetensors", "fitted.safetensors"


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

    def fingerprint(self) -> str:
        return hash_json([self.params, self.files])


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; give a new or empty folder")


def save_model(detector: Detector, provenance: Provenance, folder: Path) -> None:
    encoder = detector.encoder.network, detector.encoder.pretrained.tokenizer
    with _staging(folder, *encoder, params=detector.config.params(), provenance=provenance) as staged:
        checkpoints.save(detector.head.state_dict(), staged / _HEAD)
        if mlm := detector.label_writer.mlm:
            (staged / "mlm").mkdir()
            for path in mlm.files():
                shutil.copyfile(path, staged / "mlm" / path.name)


def save_fitted(
    fitted: Fitted,
    params: Mapping[str, Any],
    encoder: ModelSource,
    own: OwnClasses,
    provenance: Provenance,
    folder: Path,
) -> None:
    """`encoder/` stays as it was pretrained, for classes that are added later."""
    pretrained = load_encoder(encoder, torch.device("cpu"))
    fields = {"format": OWN_FORMAT, "params": params, "provenance": provenance, "own": own}
    with _staging(folder, pretrained.network, pretrained.tokenizer, **fields) as staged:
        checkpoints.save(fitted.tensors(), staged / _FITTED)


@contextmanager
def _staging(folder: Path, network: Any, tokenizer: Any, **fields: Any) -> Iterator[Path]:
    """The folder appears whole or not at all."""
    check_free(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        staged = Path(scratch, "model")
        network.save_pretrained(staged / "encoder")
        tokenizer.save_pretrained(staged / "encoder")
        for path in staged.glob("encoder/*.safetensors"):  # written for their owner alone
            shutil.copymode(path.with_name("config.json"), path)
        yield staged
        paths = (path for path in staged.rglob("*") if path.is_file())
        files = {path.relative_to(staged).as_posix(): hash_file(path) for path in paths}
        manifest = Manifest(files=files, **fields).model_dump_json(indent=2, exclude_none=True)
        (staged / MANIFEST).write_text(manifest, encoding="utf-8")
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
        if fields["format"] in (FORMAT, OWN_FORMAT):
            return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {first_line(error)}") from None
    raise InputError(
        f"{path} has format {fields['format']}, and this vhaf reads {FORMAT} and {OWN_FORMAT}; upgrade vhaf"
    )


def load_model(folder: Path, hardware: Hardware) -> Detector:
    """One that was trained on episodes."""
    manifest, sources = _verified(folder)
    detector = Detector(Config.from_params(manifest.params), sources, hardware)
    try:
        detector.head.load_state_dict(checkpoints.load(folder / _HEAD, str(folder / _HEAD)))
    except RuntimeError:
        raise _damaged(folder, f"{MANIFEST} does not fit the weights") from None
    return detector


def load_fitted(folder: Path, hardware: Hardware) -> tuple[Tagger, Fitted]:
    manifest, sources = _verified(folder)
    fitted = read_fitted(folder)
    if not manifest.own or len(manifest.own.classes) != len(fitted.seen.counts_N):
        raise _damaged(folder, f"{MANIFEST} does not fit the weights")
    return fitted.tagger(OwnConfig.from_params(manifest.params), sources["encoder"], hardware), fitted


def read_fitted(folder: Path) -> Fitted:
    return Fitted.from_tensors(checkpoints.load(folder / _FITTED, str(folder / _FITTED)))


def _verified(folder: Path) -> tuple[Manifest, dict[str, ModelSource]]:
    manifest = read_manifest(folder)
    for name, digest in manifest.files.items():
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if hash_file(folder / name) != digest:
            raise _damaged(folder, f"{name} has changed")
    return manifest, {
        part: ModelSource(str(folder / part), manifest.fingerprint(), folder / part)
        for part in ("encoder", "mlm")
    }


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"the model folder {folder} is damaged: {cause}")
