"""Finds a pretrained model's files and pins them to one revision."""

import json
import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError, LocalEntryNotFoundError

from vhaf.errors import InputError, causes, first_line, http_status, is_of_proxy, network_cause
from vhaf.storage import hash_file, hash_json

_DESCRIPTIONS = ["*.json", "*.txt", "*.model", "*.codes"]
_COMMIT_LENGTH = 40
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference
_VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model"]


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


def is_model_file(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in (*_DESCRIPTIONS, *_WEIGHTS))


def content_hash(folder: Path) -> str:
    return hash_json({path.name: hash_file(path) for path in model_files(folder)})


def is_local(revision: str) -> bool:
    return len(revision) != _COMMIT_LENGTH


def resolve(name: str, revision: str | None = None) -> ModelSource:
    """`name` is a local folder or a Hugging Face model, which is downloaded unless it is in the cache."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not model_files(folder):
            raise InputError(f"the folder {name} holds no model weights")
        return ModelSource(name, content_hash(folder), folder.resolve())
    try:
        snapshot = _cached(name, revision)
        if not (snapshot and _is_whole(snapshot)):
            _download(name, revision)
            snapshot = _cached(name, revision)
        if not (snapshot and model_files(snapshot)):
            raise ValueError("it holds no PyTorch weights")
    except Exception as error:  # the hub, its proxies and each format's reader have their own
        raise InputError(_why_not_fetched(name, error)) from None
    return ModelSource(name, snapshot.name, snapshot)


def _why_not_fetched(name: str, error: Exception) -> str:
    chain = list(causes(error))
    if any(isinstance(each, GatedRepoError) for each in chain):
        return f"{name!r} is a gated model: accept its terms on Hugging Face, and set HF_TOKEN for the driver"
    if constants.HF_HUB_OFFLINE:
        cause = "it is not in the cache, and HF_HUB_OFFLINE is set"
    elif (status := http_status(error)) in (401, 404):
        cause = f"HTTP {status}; check the name, and set HF_TOKEN if the model is private"
    elif status or any(isinstance(each, LocalEntryNotFoundError) or is_of_proxy(each) for each in chain):
        proxy = urlsplit(getproxies().get(urlsplit(constants.ENDPOINT).scheme, "")).netloc.rpartition("@")[2]
        through = f" through the proxy {proxy}" if proxy else ""
        cause = f"{network_cause(error)}, from {constants.ENDPOINT}{through}"
    else:
        cause = first_line(error)
    return f"{name!r} is neither a folder nor a Hugging Face model that can be fetched: {cause}"


def _cached(name: str, revision: str | None) -> Path | None:
    config = try_to_load_from_cache(name, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def _is_whole(snapshot: Path) -> bool:
    """Another program may have fetched only the tokenizer or only the weights, or have been cut short."""
    indexes = (json.loads(path.read_bytes()) for path in snapshot.glob("*.index.json"))
    shards = {shard for index in indexes for shard in index["weight_map"].values()}
    return (
        bool(model_files(snapshot))
        and any(any(snapshot.glob(pattern)) for pattern in _VOCABULARIES)
        and all((snapshot / shard).exists() for shard in shards)
    )


def _download(name: str, revision: str | None) -> None:
    """transformers asks for each file by its name, which also works where a mirror lists no files."""
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # or it asks the hub to convert the model
    import transformers

    transformers.logging.set_verbosity_error()
    for loader in (transformers.AutoModel, transformers.AutoTokenizer):
        loader.from_pretrained(name, revision=revision, trust_remote_code=False)
