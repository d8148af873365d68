"""A loaded model is pickled as the files of its folder, so a pickle opens wherever a model folder does."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.prediction.manifest import MANIFEST, damaged, read_manifest

if TYPE_CHECKING:
    from vhaf.prediction.classifier import Classifier
    from vhaf.prediction.model import Model

FORMAT = 1
_READ_BYTES = 1 << 30  # one read gives at most 2 GB


class ModelFiles:
    """It holds them open, so they outlast a folder that is deleted or replaced, and take no memory."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._hashes = folder, read_manifest(folder).files
        self._manifest = (folder / MANIFEST).read_bytes()
        weakref.finalize(self, (opened := ExitStack()).close)
        self._files = {name: opened.enter_context((folder / name).open("rb")) for name in self._hashes}

    def read(self) -> dict[str, bytes]:
        contents = {MANIFEST: self._manifest}
        for name, file in self._files.items():
            starts = range(0, size := os.fstat(file.fileno()).st_size, _READ_BYTES)
            parts = (os.pread(file.fileno(), min(_READ_BYTES, size - start), start) for start in starts)
            contents[name] = b"".join(parts)
            if hashlib.sha256(contents[name]).hexdigest() != self._hashes[name]:
                raise damaged(self._folder, f"{name} has changed since the model was loaded")
        return contents


def write_files(contents: Mapping[str, bytes], folder: Path) -> None:
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@dataclass(frozen=True)
class Origin:
    """What a model or a classifier can be made from again."""

    files: ModelFiles
    support: Mapping[str, Any] | None
    exact: bool
    target: Mapping[str, float | None] = field(default_factory=dict)  # the arguments of `with_target`


def as_support(parsed: Rows) -> dict[str, Any] | None:
    """The arguments of `with_support` in plain types, whatever the user gave and does with them later."""
    if not parsed.classes:
        return None
    unknown = ({"unknown_labels": sorted(parsed.unknown.get(text, ()))} for text in parsed.texts)
    rows = [row | more for row, more in zip(parsed.as_examples(), unknown, strict=True)]
    return {"examples": [*rows, *parsed.classes], "descriptions": dict(parsed.descriptions)}


def reduced(origin: Origin | None, *, is_classifier: bool) -> tuple[Any, ...]:
    if not origin:
        raise TypeError("only a model from vhaf.load, and its classifiers, can be pickled")
    stored = vars(origin) | {"format": FORMAT, "files": origin.files.read(), "is_classifier": is_classifier}
    return unpickled, (stored,)


def unpickled(stored: Mapping[str, Any]) -> "Model | Classifier":
    """Users' pickles call this, so its name and its place must stay."""
    from vhaf.prediction.model import load_folder, origin_of

    if stored["format"] > FORMAT:
        raise InputError(
            f"the pickle has format {stored['format']}, and this vhaf reads up to {FORMAT}; upgrade vhaf"
        )
    with ExitStack() as scratch:
        folder = Path(tempfile.mkdtemp(prefix="vhaf-model-"))
        scratch.callback(shutil.rmtree, folder, ignore_errors=True)
        write_files(stored["files"], folder)
        model = load_folder(folder, stored["support"], stored["exact"])
        if (folder / "mlm").is_dir():  # which is read only once a support set needs it
            weakref.finalize(origin_of(model).files, scratch.pop_all().close)
    model = model.with_target(**stored["target"]) if stored["target"] else model
    return model.classifier() if stored["is_classifier"] else model
