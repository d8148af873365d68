"""An input table with the labels beside it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import tee
from typing import Any

import pyarrow as pa

from vhaf.data.inputs import Input
from vhaf.data.predicted import POLARITY_PREFIX, TAKEN_PREFIX
from vhaf.data.writers.output import OutputTable
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.result import Prediction

Watcher = Callable[[Iterator[Prediction]], Iterator[Prediction]]


@dataclass(frozen=True)
class Labelling:
    """What to ask of a classifier, and which columns to make of it."""

    threshold: float | None = None
    top: int | None = None
    explain: bool = False
    scores: bool = False
    sentences: bool = False

    def predict(self, classifier: Classifier, texts: Iterable[str]) -> Iterator[Prediction]:
        return classifier.predict(texts, self.explain, threshold=self.threshold, top=self.top)

    def table(self, classifier: Classifier, given: Input, watch: Watcher = iter) -> OutputTable:
        added = {"labels": pa.list_(pa.string())}
        added |= {
            name: pa.string()
            for name, asked in (("sentences", self.sentences), ("explanation", self.explain))
            if asked
        }
        judged = classifier.classes if classifier.has_polarity else []
        added |= {POLARITY_PREFIX + name: pa.string() for name in judged}
        added |= {f"score_{name}": pa.float64() for name in classifier.classes if self.scores}
        taken = {name.casefold() for name in given.table.columns}
        ahead, behind = tee(given.table.whole_rows())
        texts = (given.text_of(number, cells[given.text_position]) for number, cells in ahead)
        found = zip(watch(self.predict(classifier, texts)), behind, strict=True)
        rows = ((number, [*cells, *self._cells(each)]) for each, (number, cells) in found)
        added = {_unused(name, taken): kind for name, kind in added.items()}
        return OutputTable(given.table, added, rows, given.text_position)

    def reasons(self, found: Prediction) -> list[str]:
        """A cell for the sentences and one for the words, where they are asked for."""
        behind = found.sentences or dict.fromkeys(found.labels, found.text)
        words = {
            label: ", ".join(f"{word['word']} {word['weight']:.0%}" for word in own)
            for label, own in (found.explanation or {}).items()
        }
        asked = [each for each, is_asked in ((behind, self.sentences), (words, self.explain)) if is_asked]
        return ["; ".join(f"{label}: {text}" for label, text in each.items()) for each in asked]

    def _cells(self, found: Prediction) -> list[Any]:
        return [
            found.labels,
            *self.reasons(found),
            *(map(found.polarity.get, found.scores) if found.polarity is not None else ()),
            *(round(score, 4) for score in found.scores.values() if self.scores),
        ]


def _unused(name: str, taken: set[str]) -> str:
    while name.casefold() in taken:
        name = TAKEN_PREFIX + name
    return name
