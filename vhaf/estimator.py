"""The user's own classes behind scikit-learn's interface. The commands train, and `vhaf.load` predicts."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pyarrow import fs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from vhaf.data.cells import cell_text
from vhaf.data.frames import Labelled, as_file, class_name, labelled
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_rows
from vhaf.errors import InputError
from vhaf.metrics.answers import answers_of, as_scored_by
from vhaf.outputs import check_free, new_output
from vhaf.prediction.manifest import model_files, read_manifest
from vhaf.prediction.model import load, origin_of
from vhaf.prediction.pickling import write_files
from vhaf.prediction.result import Prediction
from vhaf.prediction.text import as_text, readable, text_column
from vhaf.searching import flags_as_settings, run_command, search


class AspectClassifier(ClassifierMixin, BaseEstimator):
    """Gives each text any number of your classes.

        model = vhaf.AspectClassifier(time="10m").fit(df.review, df.labels)
        df["tags"] = model.predict(df.review)

    Args:
        time: The budget of a search, such as "10m". Without it and `trials`, one trial runs, with no Ray.
        trials: The most trials of a search.
        encoder: A Hugging Face model or a folder. By default, the one that suits the language.
        classes: Names for the columns of a 0/1 matrix. The model learns from names too.
        settings: Each is a `--set` of the study `own`, as in {"seed": 1, "blank_rows": "none"}.
        out: The folder of a search. By default, one under $VHAF_HOME.
        quiet: Whether to hide the progress.

    Attributes:
        classes_: The classes, in the order of the columns of `predict_proba`.
        model_: What `vhaf.load` gives, with polarities, explanations and thresholds.
        metrics_: The scores on the validation and test rows, from before it trained on those too.
        search_: What `vhaf.search` returned, or None.
    """

    def __init__(
        self,
        *,
        time: str | None = None,
        trials: int | None = None,
        encoder: str | Path | None = None,
        classes: Sequence[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        out: str | Path | None = None,
        quiet: bool = False,
    ) -> None:
        self.time, self.trials, self.encoder, self.classes = time, trials, encoder, classes
        self.settings, self.out, self.quiet = settings, out, quiet

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has each text's labels, as a list or as text such as "food, price". Or it is a 0/1 matrix."""
        given, searches = labelled(_texts(X), y, self.classes), (self.time, self.trials) != (None, None)
        if self.out is not None and not searches:
            raise InputError("out is the folder of a search, which needs a time; to keep a model, call save")
        settings = {**(self.settings or {}), **({} if self.encoder is None else {"encoder": self.encoder})}
        settings |= {f"read.{name}": value for name, value in self._reading(given).items()}
        with tempfile.TemporaryDirectory(prefix="vhaf-model-", ignore_cleanup_errors=True) as scratch:
            folder, summary = Path(scratch, "model"), None
            if searches:
                budget: dict[str, Any] = {"time": self.time, "trials": self.trials, "out": self.out}
                summary = search("own", data=given.frame, settings=settings, quiet=self.quiet, **budget)
                folder = _winner(summary["folder"], self.out, folder)
            else:
                run_command(["train", "--refit"], "own", given.frame, {"out": folder}, settings, self.quiet)
            self.model_, self.metrics_ = load(folder), read_manifest(folder).provenance.metrics
        self.search_, self.is_indicator_ = summary, given.columns is not None
        classes = given.columns or self.model_.classes
        self.classes_ = np.array(classes, None if all(type(each) is int for each in classes) else object)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A list of labels for each text, the likeliest first. Or a 0/1 matrix, if it was fitted to one."""
        found, names = self._predictions(X), list(map(class_name, self.classes_))
        if self.is_indicator_:
            return np.fromiter(([name in own.labels for name in names] for own in found), (int, len(names)))
        return np.fromiter((own.labels for own in found), object)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. Each class is decided on its own, so a row need not sum to 1."""
        found, names = self._predictions(X), list(map(class_name, self.classes_))
        # A matrix may have a class that no training row has.
        return np.fromiter(
            ([own.scores.get(name, 0) for name in names] for own in found), (float, len(names))
        )

    def score(self, X: Any, y: Any) -> float:
        """Macro-F1, as `vhaf score` has it: over the model's classes that some row has."""
        check_is_fitted(self)
        given = labelled(_texts(X), y, self.classes, fitted=list(self.classes_))
        options = ReadOptions.parse(self._reading(given) | {"corrections": None}, "read")
        with flags_as_settings(), as_file(given.frame) as path:
            rows = read_rows(path, options)
        classifier = self.model_.classifier()
        if not (rows := as_scored_by(classifier, rows)).labels_RN.any():
            raise InputError("no text has one of the model's classes, so there is nothing to score")
        return float(answers_of(classifier, rows).macro_f1.mean)

    def save(self, folder: str | Path, *, force: bool = False) -> None:
        """Write a model folder, for `vhaf.load` and the commands. `force` replaces an earlier model."""
        check_is_fitted(self)
        try:
            check_free(target := Path(folder).expanduser(), force, model_files)
        except InputError as error:
            raise InputError(str(error).replace("--out ", "").replace("--force", "force=True")) from None
        with new_output(target, force, model_files) as staged:
            write_files(origin_of(self.model_).files.read(), staged)

    def _reading(self, given: Labelled) -> dict[str, Any]:
        """The reading options among the settings, with those that `y` settles."""
        settings = {key.removeprefix("read."): value for key, value in (self.settings or {}).items()}
        stated = settings.get("read", {}) | {
            key: settings[key] for key in ReadOptions.names() & settings.keys()
        }
        for key, value in given.options.items():
            if stated.setdefault(key, value) != value:
                remedy = (
                    "name a matrix's columns with classes=[…]" if key == "class_names" else "leave it out"
                )
                raise InputError(f"settings: {key} does not apply to this X and y; {remedy}")
        return stated

    def _predictions(self, X: Any) -> Iterable[Prediction]:
        check_is_fitted(self)
        return self.model_.predict(_texts(X))


def _texts(X: Any) -> list[str]:
    """As a command reads them from a table."""
    is_column = isinstance(X, np.ndarray) and X.shape[1:] == (1,)  # as a ColumnTransformer passes one on
    cells = text_column(X[:, 0] if is_column else X)
    return [cell_text(readable(as_text(cell, number))) for number, cell in enumerate(cells, 1)]


def _winner(searched: str, out: str | Path | None, download: Path) -> Path:
    """The model folder of a search, on this machine."""
    scheme, _, path = searched.partition("://")
    if not path:
        return Path(scheme, "best")
    # The summary's address has no credentials.
    bucket, _ = fs.FileSystem.from_uri(str(out or os.environ["VHAF_STORAGE"]))
    download.mkdir()
    fs.copy_files(f"{path.partition('?')[0]}/best", str(download), source_filesystem=bucket)
    return download
