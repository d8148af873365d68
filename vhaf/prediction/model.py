"""A trained model: one that knows its classes, or one that is given them as support sets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from vhaf.augmentation.labels import plain_labels, plain_name
from vhaf.compute.hardware import Hardware
from vhaf.data.notes import quoted
from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.models.config import EpisodeConfig
from vhaf.models.detector import Detector
from vhaf.prediction.calibration import thresholds_for
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.decider import PARTNER, Decider
from vhaf.prediction.evidence import TorchDecider, polarity_reader
from vhaf.prediction.examples import parse_examples
from vhaf.prediction.from_support import support_decider
from vhaf.prediction.from_training import Fitted, left_out_together
from vhaf.prediction.manifest import INT8, MANIFEST, damaged, locate, read_manifest
from vhaf.prediction.model_folder import load_model, read_fitted
from vhaf.prediction.pickling import ModelFiles, Origin, as_support, reduced
from vhaf.prediction.result import Prediction


@dataclass(frozen=True)
class _OwnDeciders:
    exact: TorchDecider
    alone: Decider  # where no class is added; in int8, if the model has that
    fitted: Fitted

    def at(self, thresholds_N: np.ndarray, unpromised: Sequence[str]) -> "_OwnDeciders":
        exact, alone = copy(self.exact), copy(self.alone)
        exact.classes = alone.classes = replace(
            exact.classes, thresholds_N=thresholds_N, unpromised=unpromised
        )
        return replace(self, exact=exact, alone=alone)


class _ModelClassifier(Classifier):
    def __init__(self, deciders: Sequence[Decider], origin: Origin | None) -> None:
        super().__init__(deciders)
        self._origin = origin

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self._origin, is_classifier=True)


class Model:
    """Made by `vhaf.load`. Using it never changes it, so threads may share it."""

    _origin: Origin | None = None

    def __init__(
        self, detector: Detector, own: Sequence[_OwnDeciders] = (), support: Mapping[str, Any] | None = None
    ) -> None:
        """`detector` reads support sets, and `own` may end in a partner. `support` was fixed at promotion."""
        self._detector, self._own, self._support = detector, own, support

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self._origin, is_classifier=False)

    @property
    def classes(self) -> list[str]:
        """Those that it was fitted to, sorted. A model that was trained on episodes has none."""
        return list(self._own[0].exact.classes.names) if self._own else []

    def predict(
        self,
        texts: Iterable[str],
        explain: bool = False,
        *,
        threshold: float | None = None,
        top: int | None = None,
    ) -> Iterator[Prediction]:
        """As `classifier().predict`."""
        return self.classifier().predict(texts, explain, threshold=threshold, top=top)

    def classifier(self) -> Classifier:
        """For the model's own classes, and those of a support set that was fixed at its promotion."""
        return self._classifier

    @cached_property
    def _classifier(self) -> Classifier:
        if self._support:
            return self.with_support(**self._support)
        if not self._own:
            raise InputError("this model was trained on episodes and knows no classes; give it a support set")
        return _ModelClassifier([each.alone for each in self._own], self._origin)

    def with_support(
        self, examples: Iterable[Mapping[str, Any] | str], descriptions: Mapping[str, str] | None = None
    ) -> Classifier:
        """A classifier for the model's own classes and those of `examples`: {"text": str, "labels": [str]}.

        An example with no labels shows what belongs to no class. A description stands in for a class's name.
        A class may have only a description, or only a name, which is then given as a string.
        """
        parsed = parse_examples(examples, descriptions, known=self.classes)
        origin = self._origin and replace(self._origin, support=as_support(parsed))
        return _ModelClassifier(self._deciders(parsed), origin)

    def _deciders(self, parsed: Rows) -> list[Decider]:
        if not self._own:
            return [support_decider(self._detector, parsed)]
        if not parsed.classes:
            return [each.alone for each in self._own]
        # The other classes' names show what the new ones are not.
        background = [plain_name(name) for name in self.classes]
        leading, *partner = (copy(each.exact) for each in self._own)
        order = np.argsort(np.array([*self.classes, *parsed.classes], object)).tolist()
        leading.polarity = polarity_reader(
            leading.detector,
            self._own[0].fitted.polarity,
            plain_labels(parsed.classes, parsed.descriptions),
            order,
        )
        return [leading, support_decider(self._detector, parsed, background), *partner]

    def with_target(self, *, precision: float | None = None, recall: float | None = None) -> "Model":
        """The same model, with thresholds at which each of its own classes should have this much."""
        if not self._own:
            raise InputError("a precision or a recall needs a model of your own classes: vhaf search own")
        if (precision is None) == (recall is None):
            raise InputError("ask for a precision or for a recall: one threshold cannot set both")
        wanted = recall if precision is None else precision
        if not (isinstance(wanted, int | float) and 0 < wanted < 1):
            raise InputError(
                f"a precision or a recall lies between 0 and 1, as 0.9 does, not {quoted(wanted)}"
            )
        scores_RN = left_out_together([each.fitted for each in self._own])
        labels_RN = self._own[0].fitted.left_out.labels_RN[: len(scores_RN)]
        thresholds_N, is_shown_N = thresholds_for(
            "recall" if precision is None else "precision", wanted, scores_RN, labels_RN
        )
        unpromised = list(compress(self.classes, ~is_shown_N))
        aimed = Model(self._detector, [own.at(thresholds_N, unpromised) for own in self._own], self._support)
        target = {"precision": precision, "recall": recall}
        aimed._origin = self._origin and replace(self._origin, target=target)
        return aimed


def load(model: str | Path, *, exact: bool = False) -> Model:
    """Load a model folder, or a URI such as models:/vhaf@champion. `exact` never computes in int8."""
    return load_folder(*locate(model), exact)


def load_folder(folder: Path, support: Mapping[str, Any] | None, exact: bool) -> Model:
    # In bf16, a text's scores would visibly depend on the other texts of its batch.
    model = load_on(Hardware.detect("float32"), folder, support, exact=exact)
    model._origin = Origin(ModelFiles(folder), support, exact)
    return model


def origin_of(model: Model) -> Origin:
    """For this package; a model's public face stays small."""
    assert model._origin, "only `load` keeps a model's files"
    return model._origin


def load_on(
    hardware: Hardware,
    folder: Path,
    support: Mapping[str, Any] | None = None,
    *,
    exact: bool = False,
    as_tested: bool = False,
) -> Model:
    """Registered versions call this, so its name and its first three arguments must stay.

    `as_tested` is the model before its refit, to which its search's test rows are new.
    """
    manifest, detector = read_manifest(folder), load_model(folder, hardware)
    if not manifest.own:
        return Model(detector, (), support)
    in_int8 = manifest.computes_in_int8 and not (exact or as_tested or hardware.is_gpu)
    classes = manifest.own.classes
    own = [_own_deciders(folder, read_fitted(folder, as_tested=as_tested), detector, classes, in_int8)]
    if manifest.has_partner:
        partner = folder / PARTNER
        own.append(
            _own_deciders(partner, read_fitted(partner), load_model(partner, hardware), classes, in_int8)
        )
    # Added classes go through the pretrained layers, so fitting costs them nothing.
    pretrained, trained = detector.encoder.pretrained, detector.config
    params = EpisodeConfig.untrained_params(trained.encoder, pretrained.depth, trained.max_tokens)
    config = EpisodeConfig.from_params(params | trained.model_dump(include={"special_tokens", "prefix"}))
    untrained = Detector(config, {"encoder": pretrained.source}, hardware)
    return Model(untrained, own, support)


def _own_deciders(
    folder: Path, fitted: Fitted, detector: Detector, classes: list[str], in_int8: bool
) -> _OwnDeciders:
    if len(classes) != len(fitted.seen.counts_N):
        raise damaged(folder, f"{MANIFEST} does not fit the weights")
    in_torch = fitted.decider(detector, classes)
    if not in_int8:
        return _OwnDeciders(in_torch, in_torch, fitted)
    from vhaf.prediction.export.runtime import OnnxDecider

    return _OwnDeciders(in_torch, OnnxDecider(folder / INT8, explainer=in_torch), fitted)
