"""A model together with one support set."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from vhaf.data.notes import quoted
from vhaf.errors import InputError
from vhaf.prediction.decision import DecisionRule, Evidence
from vhaf.prediction.examples import Examples
from vhaf.prediction.explanation import weighted_words
from vhaf.prediction.network import Network
from vhaf.prediction.neutral import NEUTRAL_SENTENCES
from vhaf.prediction.result import Prediction
from vhaf.prediction.scoring import Group, Scorer, left_out_scores
from vhaf.prediction.text import batches, is_blank, readable
from vhaf.prediction.vectors import sentence_vectors, sentence_views


class Classifier:
    """Made by `Model.with_support`. It never changes, so threads may share it."""

    def __init__(self, network: Network, examples: Examples) -> None:
        self._network, self._classes = network, examples.classes
        self._scorer, self._rule = _fit(network, examples)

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
        encoded = self._network.encode(texts)
        head_QN, attention_QNT = self._scorer(encoded, texts, attention=explain)
        evidence = Evidence(torch.from_numpy(head_QN), sentence_vectors(self._network, encoded, texts))
        scores_QN = self._rule.scores(evidence).numpy()
        cut_Q = self._network.are_cut(texts)
        for row, text in enumerate(batch):
            scores_N = scores_QN[row] * (not is_blank(text))
            chosen = [index for index in np.argsort(-scores_N) if scores_N[index] >= 0.5]
            explanation = None
            if attention_QNT is not None:
                (views,) = sentence_views(self._network, encoded, [texts[row]])
                attention_NT = torch.from_numpy(attention_QNT[row])
                added_NT = self._rule.contributions(evidence.head_QN[row], attention_NT, views).numpy()
                spans = self._network.word_spans(texts[row])
                explanation = {self._classes[n]: weighted_words(text, spans, added_NT[n]) for n in chosen}
            scores = dict(zip(self._classes, scores_N.tolist(), strict=True))
            yield Prediction(text, [self._classes[n] for n in chosen], scores, explanation, cut_Q[row])


def _fit(network: Network, examples: Examples) -> tuple[Scorer, DecisionRule]:
    """The rule's rows: the support set, each label text as an example of its class, and neutral sentences."""
    support = examples.as_support_set()
    label_texts = network.label_texts(support)
    neutral = [text for text in NEUTRAL_SENTENCES if text not in examples.texts]  # the user's labels win
    texts = [*examples.texts, *label_texts, *neutral]
    classes = len(label_texts)
    labels_RN = np.vstack([examples.labels_RN, np.eye(classes + len(neutral), classes, dtype=bool)])
    is_label_text_R = np.repeat([False, True, False], [len(examples.texts), classes, len(neutral)])

    encoded = network.encode(texts)
    groups = [Group(text, support.examples(index)) for index, text in enumerate(label_texts)]
    scorer = Scorer(network, encoded, groups)
    head_RN = scorer(encoded, texts).raw_QN
    for index, group in enumerate(groups):
        head_RN[np.flatnonzero(examples.labels_RN[:, index]), index] = left_out_scores(
            network, encoded, group
        )
    evidence = Evidence(torch.from_numpy(head_RN), sentence_vectors(network, encoded, texts))
    return scorer, DecisionRule(evidence, torch.from_numpy(labels_RN), torch.from_numpy(is_label_text_R))
