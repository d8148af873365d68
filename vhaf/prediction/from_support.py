"""Decides classes that the model has not trained on, from their examples or their names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.augmentation.labels import plain_labels, plain_name
from vhaf.data.rows import Rows
from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.models.attention import mean_pool
from vhaf.models.features import views, views_of
from vhaf.prediction.decider import Classes
from vhaf.prediction.decision import Evidence, rule_with_unknown
from vhaf.prediction.in_torch import TorchDecider
from vhaf.prediction.network import Network
from vhaf.prediction.neutral import NEUTRAL_SENTENCES
from vhaf.prediction.scoring import Group, Scorer, cross_validated_scores, left_out_scores

HEAD_EXAMPLES = 32  # of a class. The regression reads all of them.
_SHARED_ROWS = 64  # that every class sees, where the head needs counterexamples
_ENCODED_AT_ONCE = 1024
_BACKGROUND_SENTENCES = 8  # of a long row with no label


class SupportDecider(TorchDecider):
    def __init__(self, network: Network, examples: Rows, background: Sequence[str] = ()) -> None:
        """Classes that are known for the same rows are decided together, and apart from all others."""
        names, self._parts = list[str](), list[_Part]()
        for index, (part, is_unknown_R) in enumerate(_by_known_rows(examples)):
            known = _as_sentences(network, part.where(~is_unknown_R))
            # The largest part is as it would be alone. To the rest, it shows what they are not.
            others = [plain_name(name) for name in examples.classes if index and name not in part.classes]
            unknown = _as_sentences(network, part.where(is_unknown_R & (index > 0))).texts
            self._parts.append(_Part(network, known, [*background, *others], unknown))
            names += part.classes
        counts_N = examples.labels_RN.sum(0)[[examples.classes.index(name) for name in names]]
        halves_N, zeros_N = np.full(len(names), 0.5), np.zeros(len(names))
        super().__init__(
            network.encoder, network.head, Classes(names, halves_N, counts_N, zeros_N, examples.keys_R)
        )

    def scores(self, states: Tokens, embeddings: Tokens) -> Tensor:
        views_QVD = views_of([states, embeddings])
        return torch.cat(
            [part.rule.scores(Evidence(part.scorer(states)[0], views_QVD)) for part in self._parts], 1
        )

    def added(self, states: EncodedTexts, embeddings: EncodedTexts, text: str) -> np.ndarray:
        heads = ((part.rule, *part.scorer(states.tokens([[text]]))) for part in self._parts)
        return np.vstack(
            [
                rule.contributions(raw[0], weights[0], [states, embeddings], text)
                for rule, raw, weights in heads
            ]
        )


class _Part:
    @torch.no_grad()
    def __init__(
        self, network: Network, rows: Rows, background: Sequence[str], unknown: Sequence[str]
    ) -> None:
        """The rule's rows: the support set, each label text as an example of its class, and background."""
        classes = len(rows.classes)
        shown = [np.sort(rows.examples(column, HEAD_EXAMPLES)) for column in range(classes)]
        examples = [[rows.texts[row] for row in own] for own in shown]
        label_texts = network.label_texts(rows, examples)
        # The user's labels win.
        taken = {*rows.texts, *label_texts}
        neutral = [text for text in (*NEUTRAL_SENTENCES, *background) if text not in taken]
        texts = [*rows.texts, *label_texts, *neutral, *unknown]
        labels_RN = np.vstack([rows.labels_RN, np.eye(len(texts) - len(rows), classes, dtype=bool)])
        kind_R = torch.from_numpy(np.repeat(range(4), [len(rows), classes, len(neutral), len(unknown)]))

        groups = [
            Group(text, own or [text], {rows.texts[row] for row in np.flatnonzero(has_R)})
            for text, own, has_R in zip(label_texts, examples, rows.labels_RN.T, strict=True)
        ]
        shared = []
        if network.head.needs_counterexamples:
            shared = [rows.texts[row] for row in np.argsort(rows.keys_R)[:_SHARED_ROWS]]
            shared += neutral[: len(NEUTRAL_SENTENCES) + _SHARED_ROWS]
        for_head = (
            texts
            if len(texts) <= _ENCODED_AT_ONCE
            else [*label_texts, *shared, *(text for own in examples for text in own)]
        )
        encoded = network.encoder(for_head)
        self.scorer, heads, pooled = Scorer(network, encoded, groups, shared), [], []
        for start in range(0, len(texts), _ENCODED_AT_ONCE):
            part = texts[start : start + _ENCODED_AT_ONCE]
            states = encoded if for_head is texts else network.encoder(part)
            heads.append(self.scorer.of_texts(states, part))
            pooled.append(views([states, network.encoder.embed(part)], part))
        head_RN = torch.cat(heads)
        if network.head.needs_counterexamples:
            unseen = cross_validated_scores(network, encoded, groups, shared)
            for row in np.flatnonzero(kind_R != 1):
                head_RN[row] = unseen.get(texts[row], head_RN[row])
        else:
            for column, (group, own) in enumerate(zip(groups, shown, strict=True)):
                if len(own):
                    head_RN[own, column] = left_out_scores(network, encoded, group)
        evidence = Evidence(head_RN, torch.cat(pooled))
        self.rule = rule_with_unknown(
            evidence,
            torch.from_numpy(labels_RN),
            kind_R == 1,
            kind_R == 3,
            from_log_odds=network.head.needs_counterexamples,
        )


def _by_known_rows(examples: Rows) -> list[tuple[Rows, np.ndarray]]:
    """The rows for some classes, and which are unknown for those. The best known come first."""
    columns: dict[bytes, list[int]] = {}
    for column, unknown_R in enumerate(examples.unknown_RN.T):
        columns.setdefault(unknown_R.tobytes(), []).append(column)
    parts = []
    for own in columns.values():
        part = replace(
            examples, classes=[examples.classes[at] for at in own], labels_RN=examples.labels_RN[:, own]
        )
        parts.append((part, examples.unknown_RN[:, own[0]]))
    return sorted(parts, key=lambda part: part[1].sum())


@torch.no_grad()
def _as_sentences(network: Network, rows: Rows) -> Rows:
    """A long row is replaced by the sentence that is most like each of its classes' names."""

    def directions(texts: list[str]) -> Tensor:
        return normalize(mean_pool(network.encoder(texts).tokens([texts]))[0])

    units = [network.encoder.reader.passages(text).units for text in rows.texts]
    if all(len(own) == 1 for own in units):
        return rows
    names_ND, labelled = directions(plain_labels(rows.classes, rows.descriptions)), dict[str, set[str]]()
    for own, labels_N in zip(units, rows.labels_RN, strict=True):
        for sentence in own[: 0 if labels_N.any() else _BACKGROUND_SENTENCES]:
            labelled.setdefault(sentence, set())
        best_N = (
            (directions(own) @ names_ND.T).argmax(0).tolist() if len(own) > 1 and labels_N.any() else None
        )
        for column in np.flatnonzero(labels_N):
            labelled.setdefault(own[best_N[column] if best_N else 0], set()).add(rows.classes[column])
    return replace(Rows.of(sorted(labelled.items()), rows.classes), descriptions=rows.descriptions)
