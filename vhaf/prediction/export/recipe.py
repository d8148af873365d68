"""A classifier as a command describes it, and the fastest way that this machine has to run it."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vhaf import __version__
from vhaf.compute.driver import has_card
from vhaf.errors import InputError, NotExportable
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.export.runtime import (
    DESCRIPTION,
    FORMAT,
    GRAPHS,
    KEYS,
    TOKENIZER,
    is_export,
    members_of,
    open_export,
    read_description,
)
from vhaf.prediction.manifest import INT8, model_files, read_manifest, verified
from vhaf.storage import created_once, hash_file, hash_json, vhaf_home

if TYPE_CHECKING:
    from vhaf.compute.hardware import Hardware
    from vhaf.prediction.model import Model

_KEPT = 8  # classifiers in the cache
_LIBRARIES = ("numpy", "onnx", "onnxruntime", "sentencex", "tokenizers", "torch", "transformers")


@dataclass(frozen=True)
class ClassifierRecipe:
    folder: Path  # of a model, or of an export
    support: dict[str, Any] | None = None  # the arguments of `with_support`
    precision: float | None = None
    recall: float | None = None

    def fastest(
        self, *, exact: bool = False, explain: bool = False, on_wait: Callable[[], None] = lambda: None
    ) -> Classifier:
        """It gives the scores of `vhaf.load`. `on_wait` is called before a first, slow preparation."""
        if is_export(self.folder):
            return open_export(self.folder, exact=exact)
        if not (exact or explain or _has_gpu()) and (graph := self.graph(on_wait)):
            try:
                return open_export(graph)
            except InputError:
                if graph == self.folder / INT8:
                    raise
                shutil.rmtree(graph, ignore_errors=True)  # of the cache, so the next start makes it anew
        from vhaf.compute.hardware import Hardware

        return self.model(Hardware.detect("float32"), exact=exact).classifier()

    def model(self, hardware: "Hardware", *, exact: bool = False) -> "Model":
        from vhaf.prediction.model import load_on

        model = load_on(hardware, self.folder, self.support, exact=exact)
        return model.with_target(precision=self.precision, recall=self.recall) if self._has_target else model

    def export(self, folder: Path) -> Classifier:
        from vhaf.compute.hardware import Hardware
        from vhaf.prediction.export.writing import write_export

        if is_export(self.folder):
            raise InputError(f"{self.folder} is an export already")
        classifier = self.model(Hardware.detect("float32", allow_gpu=False), exact=True).classifier()
        manifest = read_manifest(self.folder)
        # int8 was checked on the model's own classes alone.
        in_int8 = manifest.computes_in_int8 and manifest.own and manifest.own.classes == classifier.classes
        write_export(classifier, folder, "int8" if in_int8 else "float32")
        return classifier

    def graph(self, on_wait: Callable[[], None] = lambda: None) -> Path | None:
        """An export that answers for it on a CPU: the model's own, or one in the cache."""
        manifest = read_manifest(self.folder)
        if manifest.computes_in_int8 and not (self.support or self._has_target or manifest.has_partner):
            verified(self.folder)
            return self.folder / INT8
        return self._cached(on_wait)

    @property
    def _has_target(self) -> bool:
        return self.precision is not None or self.recall is not None

    def _cached(self, on_wait: Callable[[], None]) -> Path | None:
        """A failure is not remembered: it may be the disk's."""
        key = hash_json([self.fingerprint(), FORMAT, list(map(version, _LIBRARIES))])
        folder = vhaf_home() / "cache" / "classifiers" / key[:24]
        try:
            with created_once(folder) as new:
                if new:
                    on_wait()
                    self.export(new)
                    in_int8 = read_description(new)["arithmetic"] == "int8"
                    for each in members_of(new):
                        (each / GRAPHS["float32" if in_int8 else "int8"]).unlink(missing_ok=True)
            folder.touch()
        except (OSError, NotExportable):
            return None
        _forget_the_oldest(folder.parent)
        return folder

    def fingerprint(self) -> str:
        model = (
            [hash_file(self.folder / name) for name in files_of(self.folder)]
            if is_export(self.folder)
            else verified(self.folder).model_dump(mode="json", include={"params", "own", "files"})
        )
        return hash_json([__version__, model, self.support, self.precision, self.recall])


def files_of(folder: Path) -> list[str]:
    """Those of a model or an export, without any that a user has put beside them."""
    if is_export(folder):
        names = (DESCRIPTION, TOKENIZER, KEYS, *GRAPHS.values())
        paths = (each / name for each in members_of(folder) for name in names)
        return [path.relative_to(folder).as_posix() for path in paths if path.exists()]
    return model_files(folder)


def _has_gpu() -> bool:
    if not has_card():
        return False
    from vhaf.compute import gpu

    return not gpu.problem()


def _forget_the_oldest(cache: Path) -> None:
    with suppress(OSError):  # another process may be doing the same
        folders = [path for path in cache.iterdir() if path.is_dir() and not path.name.startswith(".")]
        for folder in sorted(folders, key=lambda path: path.stat().st_mtime)[:-_KEPT]:
            shutil.rmtree(folder)
            folder.with_suffix(".lock").unlink(missing_ok=True)
