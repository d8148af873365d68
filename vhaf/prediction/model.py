"""A trained model: one that knows its classes, or one that is given them as support sets."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from vhaf.augmentation.labels import plain_name
from vhaf.compute.hardware import Hardware
from vhaf.data.notes import quoted
from vhaf.episodic.config import Config, untrained_params
from vhaf.episodic.detector import Detector
from vhaf.errors import InputError
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.examples import parse_examples
from vhaf.prediction.from_support import SupportDecider
from vhaf.prediction.from_training import FittedDecider
from vhaf.prediction.network import Network
from vhaf.prediction.result import Prediction
from vhaf.storage.manifest import locate, read_manifest
from vhaf.storage.model_folder import load_fitted, load_model


class Model:
    """Made by `vhaf.load`. Using it never changes it, so threads may share it."""

    def __init__(
        self, detector: Detector, own: FittedDecider | None = None, support: Mapping[str, Any] | None = None
    ) -> None:
        """`support` holds the arguments of `with_support` that were fixed at its promotion."""
        self._support = support
        self._detector, self._network, self._own = detector, Network(detector), own

    @property
    def classes(self) -> list[str]:
        """Those that it was fitted to, sorted. A model that was trained on episodes has none."""
        return list(self._own.classes.names) if self._own else []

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
        return Classifier([self._own])

    def with_support(
        self, examples: Iterable[Mapping[str, Any] | str], descriptions: Mapping[str, str] | None = None
    ) -> Classifier:
        """A classifier for the model's own classes and those of `examples`: {"text": str, "labels": [str]}.

        An example with no labels shows what belongs to no class. A description stands in for a class's name.
        A class may have only a description, or only a name, which is then given as a string.
        """
        parsed = parse_examples(examples, descriptions, known=self.classes)
        if not self._own:
            return Classifier([SupportDecider(self._network, parsed)])
        # The other classes' names show what the new ones are not.
        background = [plain_name(name) for name in self.classes]
        added = [SupportDecider(self._network, parsed, background)] if parsed.classes else []
        return Classifier([self._own, *added])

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
        thresholds_N = self._own.fitted.thresholds_for(precision, recall)
        return Model(
            self._detector,
            FittedDecider(self._own.tagger, self._own.fitted, self.classes, thresholds_N),
            self._support,
        )


def load(model: str | Path) -> Model:
    """Load a model folder, or a URI such as models:/vhaf@champion."""
    # In bf16, a text's scores would visibly depend on the other texts of its batch.
    return load_on(Hardware.detect("float32"), *locate(model))


def load_on(hardware: Hardware, folder: Path, support: Mapping[str, Any] | None = None) -> Model:
    if not (own := read_manifest(folder).own):
        return Model(load_model(folder, hardware), None, support)
    tagger, fitted = load_fitted(folder, hardware)
    # Added classes go through the pretrained layers, so fitting costs them nothing.
    pretrained = tagger.encoder.pretrained
    params = untrained_params(tagger.config.encoder, pretrained.depth, tagger.config.max_tokens)
    config = Config.from_params(params | tagger.config.model_dump(include={"special_tokens", "prefix"}))
    detector = Detector(config, {"encoder": pretrained.source}, hardware)
    return Model(detector, FittedDecider(tagger, fitted, own.classes, fitted.thresholds_N), support)
