"""Decides classes that the model has not trained on, from their examples or their names."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.augmentation.labels import plain_labels, plain_name
from vhaf.data.rows import Rows
from vhaf.models.attention import mean_pool
from vhaf.models.detector import Detector
from vhaf.prediction.calibration import Calibration
from vhaf.prediction.decider import Classes
from vhaf.prediction.decision import SupportRows, rule_with_unknown
from vhaf.prediction.evidence import Evidence, TorchDecider
from vhaf.prediction.head_scores import (
    HEAD_EXAMPLES,
    NEUTRAL_SENTENCES,
    SHARED_ROWS,
    Scorer,
    cross_validated_scores,
    examples_of,
    groups_of,
    left_out_scores,
    shared_rows,
)
from vhaf.prediction.regression import views

_ENCODED_AT_ONCE = 1024
_BACKGROUND_SENTENCES = 8  # of a long row with no label


def support_decider(detector: Detector, examples: Rows, background: Sequence[str] = ()) -> TorchDecider:
    """Classes that were labelled on the same rows are fitted together, and apart from all others."""
    names, parts = list[str](), []
    for index, (part, is_unknown_R) in enumerate(_by_known_rows(examples)):
        known = as_sentences(detector, part.where(~is_unknown_R))
        # The largest part is as it would be alone. To the rest, it shows what they are not.
        others = [plain_name(name) for name in examples.classes if index and name not in part.classes]
        unknown = as_sentences(detector, part.where(is_unknown_R & (index > 0))).texts
        parts.append(_fit(detector, known, [*background, *others], unknown))
        names += part.classes
    counts_N = examples.labels_RN.sum(0)[[examples.classes.index(name) for name in names]]
    halves_N, zeros_N = np.full(len(names), 0.5), np.zeros(len(names))
    return TorchDecider(detector, parts, Classes(names, halves_N, counts_N, zeros_N, examples.keys_R))


@torch.no_grad()
def _fit(
    detector: Detector, rows: Rows, background: Sequence[str], unknown: Sequence[str]
) -> tuple[Evidence, Calibration]:
    """The rule's rows: the support set, each label text as an example of its class, and background."""
    classes, examples, encoder = len(rows.classes), examples_of(rows), detector.encoder
    label_texts, has_log_odds = detector.label_texts(rows, examples), detector.head.needs_counterexamples
    taken = {*rows.texts, *label_texts}  # the user's labels win
    neutral = [text for text in (*NEUTRAL_SENTENCES, *background) if text not in taken]
    texts = [*rows.texts, *label_texts, *neutral, *unknown]
    labels_RN = np.vstack([rows.labels_RN, np.eye(len(texts) - len(rows), classes, dtype=bool)])
    kind_R = torch.from_numpy(np.repeat(range(4), [len(rows), classes, len(neutral), len(unknown)]))

    groups, shared = groups_of(rows, label_texts), []
    if has_log_odds:
        shared = [rows.texts[row] for row in shared_rows(rows)] + neutral[
            : len(NEUTRAL_SENTENCES) + SHARED_ROWS
        ]
    is_small = len(texts) <= _ENCODED_AT_ONCE
    encoded = encoder(texts if is_small else [*label_texts, *shared, *chain(*examples)])
    scorer, raws, pooled = Scorer(detector, encoded, groups, shared), [], []
    for start in range(0, len(texts), _ENCODED_AT_ONCE):
        part = texts[start : start + _ENCODED_AT_ONCE]
        states = encoded if is_small else encoder(part)
        raws.append(scorer.of_texts(states, part))
        pooled.append(views([states, encoder.embed(part)], part))
    raw_RN = torch.cat(raws)
    if has_log_odds:
        unseen = cross_validated_scores(detector, encoded, groups, shared)
        for row in np.flatnonzero(kind_R != 1):
            raw_RN[row] = unseen.get(texts[row], raw_RN[row])
    else:
        for column, group in enumerate(groups):
            if len(own := np.sort(rows.examples(column, HEAD_EXAMPLES))):
                raw_RN[own, column] = left_out_scores(detector, encoded, group)
    fitted = SupportRows(raw_RN, torch.cat(pooled), torch.from_numpy(labels_RN), kind_R == 1)
    rule = rule_with_unknown(fitted, kind_R == 3, from_log_odds=has_log_odds)
    return rule.evidence(scorer), rule.calibration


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
def as_sentences(detector: Detector, rows: Rows) -> Rows:
    """A long row is replaced by the sentence that is most like each of its classes' names."""

    def directions(texts: list[str]) -> Tensor:
        return normalize(mean_pool(detector.encoder(texts).tokens([texts]))[0])

    units = [detector.encoder.reader.passages(text).units for text in rows.texts]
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
