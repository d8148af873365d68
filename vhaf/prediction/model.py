"""A trained model, ready to be given support sets."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from vhaf.detector import Detector
from vhaf.hardware import Hardware
from vhaf.model_folder import load_model, locate
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.examples import Examples
from vhaf.prediction.network import Network


class Model:
    """Made by `vhaf.load`. Using it never changes it, so threads may share it."""

    def __init__(self, detector: Detector) -> None:
        self._network = Network(detector)

    def with_support(
        self, examples: Iterable[Mapping[str, Any]], descriptions: Mapping[str, str] | None = None
    ) -> Classifier:
        """A classifier for the classes of `examples`, each a {"text": str, "labels": [str]}.

        An example with no labels shows what belongs to no class. A description stands in for a class's name.
        """
        return Classifier(self._network, Examples.parse(examples, descriptions))


def load(model: str | Path) -> Model:
    """Load a model folder, or a URI such as models:/vhaf@champion."""
    # In bf16, a text's scores would visibly depend on the other texts of its batch.
    return Model(load_model(locate(model), Hardware.detect("float32")))
