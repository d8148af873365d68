"""What a model of own classes takes from its training rows before any update."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.augmentation.labels import labels_with_typical_words
from vhaf.data.rows import Rows
from vhaf.metrics.answers import average_precision
from vhaf.models.attention import mean_pool
from vhaf.models.class_vectors import VectorHead
from vhaf.models.config import NO_MLM, OwnConfig
from vhaf.models.detector import Detector
from vhaf.prediction.from_support import as_sentences
from vhaf.prediction.from_training import RowSummary
from vhaf.prediction.head_scores import HEAD_EXAMPLES, examples_of, shared_rows
from vhaf.prediction.regression import Regression, Ridge, WeightedRows, views
from vhaf.training.batches import classify_rows

_EXAMPLES = 8  # of a class, to start its vector from
_VOTERS = 5  # for a class's label words, as in the papers' episodes
_ENCODED_AT_ONCE, _READ_AT_ONCE = 512, 32
# The regression's settings are chosen among these by leaving each row out, on its first batches.
_PENALTIES, _NAME_WEIGHTS, _CHOOSING_BATCHES = (0.2, 0.07, 0.6, 2.0), (3.0, 10.0), 4
_RIDGE_ROWS_OF_STATES = 20_000  # encoding more would take longer than a trial


@torch.no_grad()
def summarise(detector: Detector, rows: Rows) -> RowSummary:
    """It also starts the detector's class vectors, if it has any."""
    label_texts, support = _label_texts(detector, rows), None
    if isinstance(detector.head, VectorHead):
        _start_vectors(detector, detector.head, rows, label_texts)
    else:
        support = example_sentences(detector, rows, HEAD_EXAMPLES)
    regression, usual_sentences = _regression(detector, rows, label_texts)
    return RowSummary(regression, usual_sentences, label_texts, support)


def _label_texts(detector: Detector, rows: Rows) -> list[str]:
    if detector.config.mlm == NO_MLM:
        return labels_with_typical_words(rows, detector.config.m)
    return detector.label_texts(rows, examples_of(rows, _VOTERS))


def example_sentences(detector: Detector, rows: Rows, most: int) -> Rows:
    """At most so many are chosen for each class, and a few whatever their labels."""
    chosen = [shared_rows(rows), *(rows.examples(n, most) for n in range(len(rows.classes)))]
    return as_sentences(detector, rows.where(np.isin(np.arange(len(rows)), np.concatenate(chosen))))


def in_groups(rows: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    """Rows, each as the units that the encoder reads, a bounded number at a time."""
    group, count = [], 0
    for units in rows:
        group.append(units)
        if (count := count + len(group[-1])) >= _ENCODED_AT_ONCE:
            yield group
            group, count = [], 0
    if group:
        yield group


def _units(detector: Detector, text: str) -> list[str]:
    return detector.encoder.reader.passages(text).units


def _start_vectors(detector: Detector, head: VectorHead, rows: Rows, label_texts: Sequence[str]) -> None:
    def means(texts: Sequence[str]) -> Tensor:
        return mean_pool(detector.encoder(texts).tokens([texts]))[0]

    def most_like(label_D: Tensor, text: str) -> str:
        units = _units(detector, text)
        return units[int((normalize(means(units)) @ label_D).argmax()) if len(units) > 1 else 0]

    labels_ND = means(label_texts)
    by_class = [
        [most_like(label_D, rows.texts[row]) for row in rows.examples(n, _EXAMPLES)] or [label_texts[n]]
        for n, label_D in enumerate(labels_ND)
    ]
    encoded = detector.encoder(text for texts in by_class for text in texts)
    tokens = [encoded.tokens([texts]) for texts in by_class]
    centre_D = torch.cat([normalize(mean_pool(each)[0]) for each in tokens]).mean(0)
    head.start(labels_ND, torch.stack(list(map(head.prototype, labels_ND, tokens))), centre_D)
    # The bias starts half-way between a class's own examples and the others', less 1 as most lack it.
    means_NN = torch.stack([head.classify(head.vectors_ND, each).scores_BQN[0].mean(0) for each in tokens])
    others_N = (means_NN.sum(0) - means_NN.diagonal()) / (len(means_NN) - 1)
    head.bias_N.sub_((means_NN.diagonal() + others_N) / 2 + 1)


def _regression(detector: Detector, rows: Rows, label_texts: Sequence[str]) -> tuple[Regression, float]:
    """And the usual number of sentences in a row.

    It reads only what training cannot change, so it is fitted once and errs independently of the head: the
    token embeddings and, where every layer is frozen, the token states.
    """
    config, encoder = cast(OwnConfig, detector.config), detector.encoder
    is_frozen = config.frozen_layers == encoder.pretrained.depth
    if is_frozen and len(rows) > _RIDGE_ROWS_OF_STATES:
        rows = rows.where(np.random.default_rng(0).permutation(len(rows)) < _RIDGE_ROWS_OF_STATES)

    def row_views(texts: Sequence[str]) -> Tensor:
        found = []
        for group in in_groups(_units(detector, text) for text in texts):
            units = [unit for row in group for unit in row]
            kinds = [encoder(units), encoder.embed(units)] if is_frozen else [encoder.embed(units)]
            for own_UVD in views(kinds, units).split([len(row) for row in group]):
                found.append(torch.stack([own_UVD.mean(0)[::2], own_UVD.amax(0)[1::2]], 1).flatten(0, 1))
        return torch.stack(found)

    def batches() -> Iterator[WeightedRows]:
        for first in range(0, len(rows), _ENCODED_AT_ONCE):
            part = slice(first, first + _ENCODED_AT_ONCE)
            targets_RN = _targets(detector, rows.texts[part], rows.labels_RN[part], rows.unknown_RN[part])
            yield WeightedRows(row_views(rows.texts[part]), targets_RN, torch.ones(len(targets_RN)))

    sample, rest = rows.texts[:: len(rows) // _ENCODED_AT_ONCE + 1], batches()
    centres_VD, names_NVD = row_views(sample).mean(0), row_views(label_texts)
    some = WeightedRows(*map(torch.cat, zip(*islice(rest, _CHOOSING_BATCHES), strict=True)))

    def ridge(penalty: float, name_weight: float, more: Iterable[WeightedRows] = ()) -> Ridge:
        own_NN = torch.eye(len(label_texts), dtype=torch.float64)
        names = WeightedRows(names_NVD, own_NN, name_weight * own_NN.diagonal())
        return Ridge(chain([names, some], more), centres_VD, penalty)

    def left_out_precision(setting: tuple[float, float]) -> float:
        scores_RN = (some.targets_RN - ridge(*setting).left_out_errors(some)).numpy()
        return average_precision(scores_RN, some.targets_RN.numpy() == 1)

    penalties = [config.ridge_penalty] if config.ridge_penalty else _PENALTIES
    settings = list(product(penalties, [config.name_weight] if config.name_weight else _NAME_WEIGHTS))
    penalty, name_weight = max(settings, key=left_out_precision) if len(settings) > 1 else settings[0]
    fitted = ridge(penalty, name_weight, rest).regression
    usual_sentences = float(np.mean([len(_units(detector, text)) for text in sample]))
    return replace(fitted, coefficients_FN=fitted.coefficients_FN.float()), usual_sentences


def _targets(
    detector: Detector, texts: Sequence[str], labels_RN: np.ndarray, unknown_RN: np.ndarray
) -> Tensor:
    """An unknown label is a half where class vectors suspect it, and else absent."""
    targets_RN = torch.from_numpy(labels_RN).double()
    open_rows = np.flatnonzero(unknown_RN.any(1) & detector.head.learns_classes)
    for first in range(0, len(open_rows), _READ_AT_ONCE):
        some = open_rows[first : first + _READ_AT_ONCE]
        logits_RN = (
            classify_rows(detector, [_units(detector, texts[row]) for row in some]).scores_BQN[0].cpu()
        )
        targets_RN[some] += 0.5 * ((logits_RN > 0) & torch.from_numpy(unknown_RN[some]))
    return targets_RN
