"""A trained model as a folder that loads with no network and no other file."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vhaf.compute.hardware import Hardware
from vhaf.encoder.source import ModelSource
from vhaf.models import checkpoints
from vhaf.models.config import EpisodeConfig, OwnConfig
from vhaf.models.detector import Detector
from vhaf.outputs import check_free, new_output
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.from_training import Fitted
from vhaf.prediction.manifest import (
    INT8,
    MANIFEST,
    Manifest,
    OwnClasses,
    Provenance,
    damaged,
    model_files,
    read_manifest,
    verified,
)
from vhaf.storage import hash_file

_HEAD, _FITTED, _TESTED = "head.safetensors", "fitted.safetensors", "tested.safetensors"


@dataclass(frozen=True)
class Own:
    """What a model of own classes has beside its detector."""

    about: OwnClasses
    fitted: Fitted
    # Given its classifier in float32 and in int8, whether it is to compute in int8. None for float32.
    accepts_int8: Callable[[Classifier, Classifier], bool] | None = None
    tested: Fitted | None = None  # as it was before its refit


def save_model(detector: Detector, provenance: Provenance, folder: Path, own: Own | None = None) -> None:
    """The folder appears whole or not at all. For int8, the detector must be on the CPU, in float32."""
    check_free(folder, own_files=model_files)
    pretrained = detector.encoder.pretrained
    with new_output(folder, own_files=model_files) as staged:
        # With own classes, `encoder/` stays as it was pretrained, for classes that are added later.
        (pretrained.network if own else detector.encoder.network).save_pretrained(staged / "encoder")
        pretrained.tokenizer.save_pretrained(staged / "encoder")
        for path in staged.glob("encoder/*.safetensors"):  # written for their owner alone
            shutil.copymode(path.with_name("config.json"), path)
        if own:
            checkpoints.save(own.fitted.tensors(), staged / _FITTED)
        else:
            checkpoints.save(detector.head.state_dict(), staged / _HEAD)
        if own and own.tested:
            checkpoints.save(own.tested.tensors(), staged / _TESTED)
        if own and own.accepts_int8:
            from vhaf.prediction.export.writing import write_int8

            write_int8(own.fitted.decider(detector, own.about.classes), staged / INT8, own.accepts_int8)
        if mlm := detector.label_writer.mlm:
            (staged / "mlm").mkdir()
            for path in mlm.files():
                shutil.copyfile(path, staged / "mlm" / path.name)
        paths = (path for path in staged.rglob("*") if path.is_file())
        manifest = Manifest(
            params=detector.config.params(),
            provenance=provenance,
            own=own.about if own else None,
            files={path.relative_to(staged).as_posix(): hash_file(path) for path in paths},
        )
        (staged / MANIFEST).write_text(
            manifest.model_dump_json(indent=2, exclude_none=True), encoding="utf-8"
        )


def load_model(folder: Path, hardware: Hardware) -> Detector:
    """With own classes, the weights are in `read_fitted`."""
    manifest = verified(folder)
    sources = {
        part: ModelSource(str(folder / part), manifest.fingerprint(), folder / part)
        for part in (("encoder",) if manifest.own else ("encoder", "mlm"))
    }
    if manifest.own:
        config = OwnConfig.from_params(manifest.params)
        return Detector(config, sources, hardware, classes=len(manifest.own.classes))
    detector = Detector(EpisodeConfig.from_params(manifest.params), sources, hardware)
    try:
        detector.head.load_state_dict(checkpoints.load(folder / _HEAD, str(folder / _HEAD)))
    except RuntimeError:
        raise damaged(folder, f"{MANIFEST} does not fit the weights") from None
    return detector


def read_fitted(folder: Path, *, as_tested: bool = False) -> Fitted:
    """`as_tested` is before the refit, where the folder has kept that."""
    path = folder / (_TESTED if as_tested and _TESTED in read_manifest(folder).files else _FITTED)
    return Fitted.from_tensors(checkpoints.load(path, str(path)))
