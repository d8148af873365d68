"""A model together with one support set."""

from collections.abc import Iterable, Iterator

import numpy as np

from vhaf.data.notes import quoted
from vhaf.errors import InputError
from vhaf.prediction.examples import Examples
from vhaf.prediction.explanation import weighted_words
from vhaf.prediction.network import Network
from vhaf.prediction.result import Prediction
from vhaf.prediction.scoring import Group, Scorer
from vhaf.prediction.text import batches, is_blank, readable


class Classifier:
    """Made by `Model.with_support`. It never changes, so threads may share it."""

    def __init__(self, network: Network, examples: Examples) -> None:
        self._network, self._classes = network, examples.classes
        support = examples.as_support_set()
        label_texts = network.label_texts(support)
        encoded = network.encode([*examples.texts, *label_texts])
        groups = [Group(text, support.examples(index)) for index, text in enumerate(label_texts)]
        self._scorer = Scorer(network, encoded, groups)

    @property
    def classes(self) -> list[str]:
        """The support set's labels, sorted."""
        return list(self._classes)

    def predict(self, texts: Iterable[str], explain: bool = False) -> Iterator[Prediction]:
        """One prediction for each text, in order. `texts` is read a batch at a time, as results are taken."""
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise InputError(f"give a list of texts, not {quoted(texts)}")
        return (prediction for batch in batches(texts) for prediction in self._label(batch, explain))

    def _label(self, batch: list[str], explain: bool) -> Iterator[Prediction]:
        texts = [readable(text) for text in batch]
        raw_QN, attention_QNT = self._scorer(self._network.encode(texts), texts, attention=explain)
        scores_QN = np.exp(raw_QN - raw_QN.max(1, keepdims=True))
        scores_QN /= scores_QN.sum(1, keepdims=True)
        for row, text in enumerate(batch):
            scores_N = scores_QN[row] * (not is_blank(text))
            chosen = [index for index in np.argsort(-scores_N) if scores_N[index] >= 0.5]
            explanation = None
            if attention_QNT is not None:
                spans = self._network.word_spans(texts[row])
                explanation = {
                    self._classes[n]: weighted_words(text, spans, attention_QNT[row, n]) for n in chosen
                }
            scores = dict(zip(self._classes, scores_N.tolist(), strict=True))
            yield Prediction(text, [self._classes[n] for n in chosen], scores, explanation)
