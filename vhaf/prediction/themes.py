"""What unlabelled rows are about: clusters of their sentences, from which to write a list of classes."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.augmentation.labels import typical_words
from vhaf.encoder.encoded import Tokens
from vhaf.models.attention import mean_pool
from vhaf.models.detector import Detector
from vhaf.prediction.evidence import of_texts
from vhaf.prediction.junk import is_junk

_MOST_THEMES, _WORDS = 20, 5  # more would not fit on a screen
_CANDIDATE_WORDS = 12


class Theme(NamedTuple):
    words: list[str]
    rows: list[int]  # those with a sentence of this theme, the most typical first
    example: str


def themes_of(detector: Detector, texts: Sequence[str], count: int | None = None) -> list[Theme]:
    """The largest first, or none for a few texts. A review may be in several, as its sentences are."""
    reader = detector.encoder.reader
    found = [
        (row, sentence)
        for row, text in enumerate(texts)
        for sentence in reader.passages(text).sentences
        if not is_junk(sentence, reader)
    ]
    row_S, sentences = np.array([row for row, _ in found]), [sentence for _, sentence in found]
    if (count := count or min(_MOST_THEMES, int(len(sentences) ** 0.5 / 2))) < 2:
        return []
    vectors_SD = of_texts(_directions, detector, sentences).numpy()
    with warnings.catch_warnings(action="ignore"):  # of empty clusters, where many sentences are the same
        distances_ST = KMeans(count, n_init=1, random_state=0).fit_transform(vectors_SD)
    belongs_ST = distances_ST.argmin(1)[:, None] == np.arange(count)
    themes = []
    for at, words in enumerate(typical_words(sentences, belongs_ST)):
        if own := sorted(np.flatnonzero(belongs_ST[:, at]), key=distances_ST[:, at].__getitem__):
            telling = _most_like(detector, words[:_CANDIDATE_WORDS], vectors_SD[own].mean(0))
            themes.append(Theme(telling, list(dict.fromkeys(row_S[own].tolist())), sentences[own[0]]))
    return sorted(themes, key=lambda theme: -len(theme.rows))


def _most_like(detector: Detector, words: list[str], centre_D: np.ndarray) -> list[str]:
    """In their order. It drops the likes of "was" and "this", in any language."""
    if len(words) <= _WORDS:
        return words
    likeness_W = of_texts(_directions, detector, words).numpy() @ centre_D
    return [words[at] for at in sorted(likeness_W.argsort()[-_WORDS:])]


def _directions(states: Tokens, _embeddings: Tokens) -> Tensor:
    return normalize(mean_pool(states)[0]).cpu()
