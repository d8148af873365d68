"""A trained model as a folder that loads with no network and no other file."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from vhaf.compute.hardware import Hardware
from vhaf.encoder.pretrained import load_encoder
from vhaf.encoder.source import ModelSource
from vhaf.episodic.config import Config
from vhaf.episodic.detector import Detector
from vhaf.own.config import OwnConfig
from vhaf.own.fitted import Fitted
from vhaf.own.tagger import Tagger
from vhaf.storage import checkpoints
from vhaf.storage.hashing import hash_file
from vhaf.storage.locks import scratch_beside
from vhaf.storage.manifest import (
    MANIFEST,
    OWN_FORMAT,
    Manifest,
    OwnClasses,
    Provenance,
    check_free,
    damaged,
    verified,
)

_HEAD, _FITTED = "head.safetensors", "fitted.safetensors"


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
    with scratch_beside(folder.absolute()) as staged:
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


def load_model(folder: Path, hardware: Hardware) -> Detector:
    """One that was trained on episodes."""
    manifest, sources = _verified(folder)
    detector = Detector(Config.from_params(manifest.params), sources, hardware)
    try:
        detector.head.load_state_dict(checkpoints.load(folder / _HEAD, str(folder / _HEAD)))
    except RuntimeError:
        raise damaged(folder, f"{MANIFEST} does not fit the weights") from None
    return detector


def load_fitted(folder: Path, hardware: Hardware) -> tuple[Tagger, Fitted]:
    manifest, sources = _verified(folder)
    fitted = read_fitted(folder)
    if not manifest.own or len(manifest.own.classes) != len(fitted.seen.counts_N):
        raise damaged(folder, f"{MANIFEST} does not fit the weights")
    tagger = Tagger(
        OwnConfig.from_params(manifest.params), sources["encoder"], hardware, len(manifest.own.classes)
    )
    return fitted.load_into(tagger), fitted


def read_fitted(folder: Path) -> Fitted:
    return Fitted.from_tensors(checkpoints.load(folder / _FITTED, str(folder / _FITTED)))


def _verified(folder: Path) -> tuple[Manifest, dict[str, ModelSource]]:
    manifest = verified(folder)
    return manifest, {
        part: ModelSource(str(folder / part), manifest.fingerprint(), folder / part)
        for part in ("encoder", "mlm")
    }
