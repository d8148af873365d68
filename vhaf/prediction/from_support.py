"""Decides classes that the model has not trained on, from their examples."""

from collections.abc import Sequence

import numpy as np
import torch

from vhaf.data.rows import sentence_keys
from vhaf.models.features import views
from vhaf.prediction.decider import Verdicts
from vhaf.prediction.decision import DecisionRule, Evidence
from vhaf.prediction.examples import Examples
from vhaf.prediction.network import Network
from vhaf.prediction.neutral import NEUTRAL_SENTENCES
from vhaf.prediction.scoring import Group, Scorer, left_out_scores


class SupportDecider:
    def __init__(self, network: Network, examples: Examples, background: Sequence[str] = ()) -> None:
        """The rule's rows: the support set, each label text as an example of its class, and background."""
        self._network, self.reader, self.classes = network, network.reader, examples.classes
        self.thresholds_N, self.examples_N = np.full(len(self.classes), 0.5), examples.labels_RN.sum(0)
        self.keys_R = sentence_keys(examples.texts)
        support = examples.as_support_set()
        label_texts = network.label_texts(support)
        # The user's labels win.
        neutral = [text for text in (*NEUTRAL_SENTENCES, *background) if text not in examples.texts]
        texts = [*examples.texts, *label_texts, *neutral]
        classes = len(label_texts)
        labels_RN = np.vstack([examples.labels_RN, np.eye(classes + len(neutral), classes, dtype=bool)])
        is_label_text_R = np.repeat([False, True, False], [len(examples.texts), classes, len(neutral)])

        encoded = network.encode(texts)
        groups = [Group(text, support.examples(index)) for index, text in enumerate(label_texts)]
        self._scorer = Scorer(network, encoded, groups)
        head_RN = self._scorer(encoded, texts).raw_QN
        for index, group in enumerate(groups):
            own = np.flatnonzero(examples.labels_RN[:, index])
            head_RN[own, index] = left_out_scores(network, encoded, group)
        evidence = Evidence(torch.from_numpy(head_RN), views([encoded, network.embed(texts)], texts))
        self._rule = DecisionRule(evidence, torch.from_numpy(labels_RN), torch.from_numpy(is_label_text_R))

    def __call__(self, texts: list[str], explain: bool) -> Verdicts:
        kinds = [self._network.encode(texts), self._network.embed(texts)]
        head_QN, attention_QNT = self._scorer(kinds[0], texts, attention=explain)
        evidence = Evidence(torch.from_numpy(head_QN), views(kinds, texts))
        added = [
            self._rule.contributions(head_N, torch.from_numpy(attention_NT), kinds, text).numpy()
            for text, head_N, attention_NT in zip(
                texts, evidence.head_QN, () if attention_QNT is None else attention_QNT, strict=False
            )
        ]
        return Verdicts(self._rule.scores(evidence).numpy(), added)
