"""Finds a pretrained model's files and pins them to one revision."""

from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download

from vhaf.errors import InputError, first_line
from vhaf.hashing import hash_file, hash_json

_DESCRIPTIONS = ["*.json", "*.txt", "*.model", "*.codes"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference


@dataclass(frozen=True)
class ModelSource:
    name: str  # as the user wrote it
    revision: str  # the hub's commit, or a hash of a local folder's files
    folder: Path

    def files(self) -> list[Path]:
        return model_files(self.folder)


def model_files(folder: Path) -> list[Path]:
    """The files that loading needs; none if the folder has no weights."""
    for weights in _WEIGHTS:
        if any(folder.glob(weights)):
            return sorted(path for pattern in (*_DESCRIPTIONS, weights) for path in folder.glob(pattern))
    return []


def resolve(name: str, revision: str | None = None) -> ModelSource:
    """`name` is a local folder or a Hugging Face model, which is downloaded unless it is in the cache."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (files := model_files(folder)):
            raise InputError(f"the folder {name} holds no model weights")
        return ModelSource(name, hash_json({path.name: hash_file(path) for path in files}), folder.resolve())
    cause = "it holds no PyTorch weights"
    for cached_only in (True, False):
        for weights in _WEIGHTS:
            try:
                snapshot = snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=[*_DESCRIPTIONS, weights],
                    ignore_patterns="*/*",
                    local_files_only=cached_only,
                )
            except (OSError, ValueError) as error:
                cause = first_line(error)
                continue
            if model_files(Path(snapshot)):
                return ModelSource(name, Path(snapshot).name, Path(snapshot))
    raise InputError(f"{name!r} is neither a folder nor a Hugging Face model that can be fetched: {cause}")
