"""A trained detector as many classifiers in many threads share it. It keeps nothing of what it reads."""

import threading
from collections.abc import Iterable, Sequence

import torch

from vhaf.augmentation.candidates import CandidateModel
from vhaf.augmentation.labels import plain_label, vote, voters
from vhaf.data.episodes import SupportSet
from vhaf.detector import Detector
from vhaf.encoder.encoded import EncodedTexts
from vhaf.encoder.encoder import MAX_CHARACTERS

# A fast tokenizer keeps each call's settings in itself. Two loads of one folder share a tokenizer, so
# one lock per model would not do.
_TOKENIZER_LOCK = threading.Lock()

Span = tuple[int, int]  # of characters


class Network:
    def __init__(self, detector: Detector) -> None:
        self.head, self.config, self.device = detector.head, detector.config, detector.hardware.device
        self._encoder = detector.encoder
        # Not the detector's label writer, which remembers every sentence that it has seen.
        mlm = detector.label_writer.mlm
        self._candidates = CandidateModel(mlm, detector.hardware) if mlm else None

    @torch.no_grad()
    def encode(self, texts: Iterable[str]) -> EncodedTexts:
        with _TOKENIZER_LOCK:
            return self._encoder(texts)

    def label_texts(self, support: SupportSet) -> list[str]:
        """Each class's name or description, and the m words that its examples vote for."""
        if self._candidates is None:
            return [plain_label(name, support) for name in support.classes]
        texts = []
        for prompts in voters(support, "support", None):
            with _TOKENIZER_LOCK:
                ballots = self._candidates(prompts)
            texts.append(" ".join([prompts[0].label, *vote(ballots, self.config.m)]))
        return texts

    def is_cut(self, text: str) -> bool:
        """Whether the encoder reads only the beginning of `text`."""
        limit = self.config.max_tokens
        return len(text) > MAX_CHARACTERS or len(self._tokenise(text, limit + 1)["input_ids"]) > limit

    def word_spans(self, text: str) -> list[Span | None]:
        """For each token that the encoder reads, where its whole word stands. A special token has none."""
        tokens = self._tokenise(text, self.config.max_tokens)
        return [None if word is None else tuple(tokens.word_to_chars(word)) for word in tokens.word_ids()]

    def _tokenise(self, text: str, limit: int):
        with _TOKENIZER_LOCK:
            return self._encoder.pretrained.tokenizer(
                text[:MAX_CHARACTERS],
                add_special_tokens=self.config.special_tokens,
                truncation=True,
                max_length=limit,
                split_special_tokens=True,
            )
