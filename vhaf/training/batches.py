"""The two sources of training batches. Batch i is a pure function of the data, a seed and i."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from vhaf.augmentation.opposites import is_english, opposite
from vhaf.data.episodes import EpisodeSampler
from vhaf.data.polarity import NEGATIVE, POSITIVE
from vhaf.data.rows import Rows
from vhaf.encoder.reader import TextReader
from vhaf.models.class_vectors import VectorHead
from vhaf.models.config import OwnParams
from vhaf.models.detector import Detector
from vhaf.models.head import Output

_MOST_UNITS = 48  # of one row in one batch
_OPPOSITE_SHARE = 0.4  # of the rows that have an opposite


class Batches(Protocol):
    @property
    def seed(self) -> int: ...

    def prepare(self, detector: Detector, numbers: range) -> None:
        """The batches of these numbers come next."""

    def run(self, detector: Detector, numbers: range) -> tuple[Output, Tensor]:
        """The head's output for the batches of these numbers, and the true labels."""


@dataclass(frozen=True)
class EpisodeBatches:
    sampler: EpisodeSampler

    @property
    def seed(self) -> int:
        return self.sampler.seed

    def prepare(self, detector: Detector, numbers: range) -> None:
        if detector.label_writer.find:  # label words are found far faster all at once than for each update
            supports = [self.sampler.episode(number).support for number in numbers]
            detector.label_writer(supports, self.sampler.corpus)

    def run(self, detector: Detector, numbers: range) -> tuple[Output, Tensor]:
        episodes = [self.sampler.joined_episode(number, detector.config.joining) for number in numbers]
        ((output, labels_BQN),) = detector(episodes, self.sampler.corpus, len(episodes))
        return output, labels_BQN


class RowBatch(NamedTuple):
    rows: list[list[str]]  # each as the units that the encoder reads
    labels_IN: np.ndarray
    unknown_IN: np.ndarray
    polarity_IN: np.ndarray


class RowBatches:
    """For a head with class vectors."""

    def __init__(self, rows: Rows, params: OwnParams, seed: int, reader: TextReader) -> None:
        self._rows, self._params, self.seed, self._reader = rows, params, seed, reader
        self._order = -1, np.empty(0, int)
        self._has_opposites = bool(params.polarity_weight) and is_english(rows.texts)
        rarity_N = len(rows) / rows.labels_RN.sum(0) - 1
        self._positive_weight_N = torch.tensor(rarity_N**params.rarity_weight).float()

    def prepare(self, detector: Detector, numbers: range) -> None:
        self._positive_weight_N = self._positive_weight_N.to(detector.hardware.device, non_blocking=True)

    def run(self, detector: Detector, numbers: range) -> tuple[Output, Tensor]:
        rows, *marks = zip(*map(self.batch, numbers), strict=True)
        output = classify_rows(detector, [row for batch in rows for row in batch])
        labels_1IN, unknown_1IN, polarity_1IN = (
            torch.from_numpy(np.concatenate(each)[None]).to(detector.hardware.device, non_blocking=True)
            for each in marks
        )
        # An unknown label counts as absent while the model thinks so too: a new class needs negatives.
        logits_1IN = output.scores_BQN.masked_fill(unknown_1IN & (output.scores_BQN > 0), -30)
        if (judged_1IN3 := output.polarity_BQN3) is not None:
            known = polarity_1IN.flatten().long()
            summed = cross_entropy(judged_1IN3.flatten(0, 2), known, ignore_index=-1, reduction="sum")
            mean = summed / (known >= 0).sum().clamp(min=1)
            output = replace(output, polarity_loss=self._params.polarity_weight * mean)
        return replace(output, scores_BQN=logits_1IN, for_loss=self._positive_weight_N), labels_1IN

    def batch(self, index: int) -> RowBatch:
        generator, rows = np.random.default_rng([self.seed, index, 1]), self._rows
        size = self._params.batch_rows
        chosen = [self._row_at(at) for at in range(index * size, (index + 1) * size)]
        texts, polarities = zip(*(self._drawn(row, generator) for row in chosen), strict=True)
        units = [self._reader.passages(text).units for text in texts]
        labels_IN, unknown_IN, polarity_IN = (
            rows.labels_RN[chosen],
            rows.unknown_RN[chosen],
            np.stack(polarities),
        )
        # Two rows in one have the labels of both, which teaches each class to find its own words.
        joined = np.flatnonzero(generator.random(size) < self._params.joining)
        for at, row in zip(joined, generator.integers(len(rows), size=len(joined)), strict=True):
            text, polarity_N = self._drawn(row, generator)
            pair = f"{texts[at]} {text}"
            if len(units[at]) == 1 and self._reader.fits(pair):  # or a label's words could be cut off
                units[at] = [pair]
                differs_N = labels_IN[at] & rows.labels_RN[row] & (polarity_IN[at] != polarity_N)
                polarity_IN[at] = np.where(differs_N, -1, np.maximum(polarity_IN[at], polarity_N))
                labels_IN[at] |= rows.labels_RN[row]
                unknown_IN[at] |= rows.unknown_RN[row]
        units = [
            own if len(own) <= _MOST_UNITS else generator.permutation(own)[:_MOST_UNITS].tolist()
            for own in units
        ]
        return RowBatch(units, labels_IN, unknown_IN & ~labels_IN, polarity_IN)

    def _drawn(self, row: int, generator: np.random.Generator) -> tuple[str, np.ndarray]:
        """A row's text and polarities, or at times their opposites."""
        text, polarity_N = self._rows.texts[row], self._rows.polarity_RN[row]
        if self._has_opposites and generator.random() < _OPPOSITE_SHARE:
            blamed, praised = (int((polarity_N == kind).sum()) for kind in (NEGATIVE, POSITIVE))
            if bool(blamed) != bool(praised) and (
                other := opposite(text, not blamed, blamed + praised, generator)
            ):
                return other, np.where(polarity_N < 0, polarity_N, NEGATIVE + POSITIVE - polarity_N)
        return text, polarity_N

    def _row_at(self, position: int) -> int:
        """Every row comes once in an epoch."""
        epoch, place = divmod(position, len(self._rows))
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self.seed, epoch, 0]).permutation(len(self._rows))
        return int(self._order[1][place])


def classify_rows(detector: Detector, rows: Sequence[Sequence[str]]) -> Output:
    """With class vectors, for rows that are given as units. A row has what any of its units has."""
    head, units = cast(VectorHead, detector.head), [unit for row in rows for unit in row]
    output = head.classify(head.vectors_ND, detector.encoder(units).tokens([units]))
    if len(units) == len(rows):
        return output
    sizes = [len(row) for row in rows]
    by_row, polarity_1UN3 = output.scores_BQN[0].split(sizes), output.polarity_BQN3
    if polarity_1UN3 is not None:  # that of the unit behind each class
        pairs = zip(polarity_1UN3[0].split(sizes), by_row, strict=True)
        behind = [own.take_along_dim(scores.argmax(0)[None, :, None], 0) for own, scores in pairs]
        output = replace(output, polarity_BQN3=torch.cat(behind)[None])
    return replace(output, scores_BQN=torch.stack([own.amax(0) for own in by_row])[None])
