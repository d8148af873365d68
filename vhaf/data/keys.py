"""Sentences as numbers, by which a model knows its own rows. Models store them, so they never change."""

import hashlib
import re
from collections.abc import Iterable

import numpy as np

from vhaf.data.cells import folded


def sentence_keys(texts: Iterable[str]) -> np.ndarray:
    """A number for each sentence, the same for those that differ only in case, spacing or punctuation."""
    plain = (re.sub(r"[\s.,;:!?'\"’“”…()\-。、]+", "", folded(text)) or text for text in texts)
    digests = (hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in plain)
    return np.frombuffer(b"".join(digests), "<i8").copy()
