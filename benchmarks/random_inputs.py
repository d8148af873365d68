"""A BERT with random weights, and random sentences in FewAsp's shape: the same work, with no download."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from vhaf.data.corpus import Corpus

E5_SMALL = {"hidden_size": 384, "intermediate_size": 1536}
_WORDS = [f"w{number}" for number in range(30_000)]
_MEAN_TOKENS, _SPREAD = 17, 0.55  # of a log-normal length


def save_random_bert(folder: Path, words: Sequence[str] = _WORDS, **sizes: Any) -> Path:
    """BERT-base, but for the `sizes`."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    transformers.logging.disable_progress_bar()
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(folder)
    transformers.BertTokenizer(vocab={token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    return folder


def random_corpus(classes: int, sentences_each: int = 200) -> Corpus:
    generator = np.random.default_rng(classes)
    lengths = generator.lognormal(np.log(_MEAN_TOKENS) - _SPREAD**2 / 2, _SPREAD, (classes, sentences_each))
    return Corpus.from_rows(
        (" ".join(_WORDS[at] for at in generator.integers(len(_WORDS), size=length)), [name], [name])
        for name, own in zip(_WORDS, np.ceil(lengths).astype(int), strict=False)
        for length in own
    )
