"""Which unlabelled rows would teach a model the most."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import cycle, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from vhaf.data.cells import folded
from vhaf.data.keys import sentence_keys
from vhaf.data.polarity import MIXED
from vhaf.data.suggestions import AT_RANDOM
from vhaf.data.words import topic_words, words
from vhaf.prediction.classifier import Classifier, parts_of
from vhaf.prediction.result import Prediction

RANDOM_SHARE, UNLIKE_SHARE, POLARITY_SHARE = 0.2, 0.1, 0.25
FIRST_RANDOM_SHARE = 0.5  # no earlier rows are there to calibrate and test the first model
MOST_CANDIDATES = 20_000  # scoring more would take minutes, and hardly find better rows
_NEAR_DUPLICATE = 0.8  # of the two texts' trigrams
_UNCLAIMED_SHARE = 0.2
_UNLIKE = "unlike the labelled rows"


class PoolRow(NamedTuple):
    number: int
    text: str
    cells: Sequence[Any]


class Suggestion(NamedTuple):
    row: PoolRow
    guess: Prediction | None
    reason: str


def candidates(pool: Iterable[PoolRow], taken: Collection[int], most: int = MOST_CANDIDATES) -> list[PoolRow]:
    """Distinct rows whose keys are not `taken`: all or a random sample, in a random order."""
    heap: list[tuple[int, PoolRow]] = []
    kept, rows = set[int](), iter(pool)
    # Salted by the taken rows, or each round would draw from the same sample.
    salt = np.uint64(hash(frozenset(taken)) % 2**64)
    while batch := list(islice(rows, 4096)):
        keys_B = sentence_keys(row.text for row in batch)
        ranks_B = (keys_B.view(np.uint64) ^ salt) * np.uint64(0x9E3779B97F4A7C15)
        for row, key, rank in zip(batch, keys_B.tolist(), ranks_B.tolist(), strict=True):
            if key in taken or rank in kept or (len(heap) == most and rank < heap[0][0]):
                continue
            kept.add(rank)
            heapq.heappush(heap, (rank, row))
            if len(heap) > most:
                kept.remove(heapq.heappop(heap)[0])
    return [row for _, row in sorted(heap, key=lambda each: -each[0])]


class _Choice:
    """No suggestion is nearly the same as another, or as a `labelled` text."""

    def __init__(self, pool: Sequence[PoolRow], count: int, labelled: Iterable[str]) -> None:
        self._pool, self._count, self._seen = pool, count, list(map(_trigrams, labelled))
        self.reasons, self.tried = dict[int, str](), set[int]()

    def take(self, order: Iterable[int], reason: str, most: int) -> None:
        end = min(len(self.reasons) + most, self._count)
        for at in order if len(self.reasons) < end else ():
            own = _trigrams(self._pool[at].text)
            if at not in self.tried and not any(_are_alike(own, other) for other in self._seen):
                self._seen.append(own)
                self.reasons[at] = reason
            self.tried.add(at)
            if len(self.reasons) == end:
                return


def draw(pool: Sequence[PoolRow], count: int, labelled: Iterable[str] = ()) -> list[Suggestion]:
    """With no class to go by. Rows that are picked by theme train no better model, and cannot test it."""
    (choice := _Choice(pool, count, labelled)).take(range(len(pool)), AT_RANDOM, count)
    return [Suggestion(pool[at], None, reason) for at, reason in choice.reasons.items()]


def suggest(
    classifier: Classifier,
    pool: Sequence[PoolRow],
    count: int,
    labelled: Iterable[str] = (),
    watch: Callable[[Iterator[Prediction]], Iterator[Prediction]] = iter,
) -> list[Suggestion]:
    """`pool` is in a random order."""
    scores, guesses = [], []
    for found in watch(classifier.predict(row.text for row in pool)):
        scores.append(np.fromiter(found.scores.values(), np.float32))
        guesses.append(Prediction(found.text, found.labels, {}, polarity=found.polarity))
    scores_PN, known = np.array(scores), parts_of(classifier)[1]
    readable_P = np.flatnonzero(scores_PN.any(1))  # blanks and junk have no score
    choice = _Choice(pool, count, labelled)
    if known.examples_N.any():
        choice.take(readable_P.tolist(), AT_RANDOM, round(RANDOM_SHARE * count))
        choice.take(_unclaimed(pool, scores_PN, readable_P), _UNLIKE, round(UNLIKE_SHARE * count))
        if rarer := _rarer_polarity(guesses):
            choice.take(_with_polarity(guesses, rarer), f"may be {rarer}", round(POLARITY_SHARE * count))
        logits_PN = logit(scores_PN[readable_P].clip(1e-6, 1 - 1e-6))
        rank_PN, reason = np.abs(logits_PN - logit(known.thresholds_N)), "near the threshold of"
    else:  # the classes are only names, and each needs its first examples
        choice.take(readable_P.tolist(), AT_RANDOM, round(FIRST_RANDOM_SHARE * count))
        rank_PN, reason = -scores_PN[readable_P], "may be about"
    best = [iter(readable_P[order].tolist()) for order in rank_PN.argsort(0, kind="stable").T]
    for n in cycle(np.argsort(known.examples_N, kind="stable").tolist()):
        if len(choice.reasons) == count or len(choice.tried) == len(readable_P):
            break
        choice.take(best[n], f"{reason} {known.names[n]}", 1)
    return [Suggestion(pool[at], guesses[at], reason) for at, reason in choice.reasons.items()]


def _unclaimed(pool: Sequence[PoolRow], scores_PN: np.ndarray, readable_P: np.ndarray) -> Iterator[int]:
    """Among the rows that no class claims, one for each word that they share and the other rows lack."""
    order = readable_P[scores_PN[readable_P].max(1).argsort(kind="stable")].tolist()
    topics = {at: topic_words(folded(pool[at].text)) for at in order}
    unclaimed = order[: round(_UNCLAIMED_SHARE * len(order))]
    here, anywhere = (Counter(word for at in rows for word in topics[at]) for rows in (unclaimed, order))
    excess = {
        word: (uses - _UNCLAIMED_SHARE * anywhere[word]) / anywhere[word] ** 0.5
        for word, uses in here.items()
    }
    covered = set[str]()
    for word in sorted(excess, key=lambda word: (-excess[word], word)):
        if word not in covered:
            yield (at := next(at for at in unclaimed if word in topics[at]))
            covered |= topics[at]


def _rarer_polarity(guesses: Iterable[Prediction]) -> str | None:
    """Negative or positive, if the other is over twice as common."""
    counts = Counter(own for guess in guesses for own in (guess.polarity or {}).values())
    rarer, commoner = sorted(("negative", "positive"), key=counts.__getitem__)
    return rarer if 2 * counts[rarer] < counts[commoner] else None


def _with_polarity(guesses: Iterable[Prediction], polarity: str) -> Iterator[int]:
    """The classes take turns, so that the complaints are not all about one thing."""
    by_class = defaultdict[str, list[int]](list)
    for at, guess in enumerate(guesses):
        for name, own in (guess.polarity or {}).items():
            if own in (polarity, MIXED):
                by_class[name].append(at)
    return (at for turn in zip_longest(*by_class.values()) for at in turn if at is not None)


def _trigrams(text: str) -> set[str]:
    plain = " ".join(words(folded(text)))
    return {plain[at : at + 3] for at in range(max(len(plain) - 2, 1))}


def _are_alike(one: set[str], other: set[str]) -> bool:
    fewer, more = sorted((len(one), len(other)))
    return fewer >= _NEAR_DUPLICATE * more and (shared := len(one & other)) >= _NEAR_DUPLICATE * (
        fewer + more - shared
    )
