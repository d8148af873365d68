"""A trained detector as many classifiers in many threads share it. It keeps nothing of what it reads."""

import threading
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from transformers import BatchEncoding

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

    @torch.no_grad()
    def embed(self, texts: list[str]) -> Iterator[Tensor]:
        """For each text, the [T, D] embeddings of its tokens, before any context."""
        with _TOKENIZER_LOCK:
            sentences = self._encoder.tokenise(texts)
        table = self._encoder.network.get_input_embeddings()
        for ids in sentences:
            yield table(torch.from_numpy(ids).to(self.device)).float()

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

    def are_cut(self, texts: list[str]) -> list[bool]:
        """For each text, whether the encoder reads only its beginning."""
        limit = self.config.max_tokens
        sentences = self._tokenise(texts, limit + 1)["input_ids"]
        return [
            len(text) > MAX_CHARACTERS or len(ids) > limit for text, ids in zip(texts, sentences, strict=True)
        ]

    def word_spans(self, text: str) -> list[Span | None]:
        """For each token that the encoder reads, where its whole word stands. A special token has none."""
        tokens = self._tokenise([text], self.config.max_tokens)
        return [None if word is None else tokens.word_to_chars(word) for word in tokens.word_ids()]

    def _tokenise(self, texts: list[str], limit: int) -> BatchEncoding:
        with _TOKENIZER_LOCK:
            return self._encoder.pretrained.tokenizer(
                [text[:MAX_CHARACTERS] for text in texts],
                add_special_tokens=self.config.special_tokens,
                truncation=True,
                max_length=limit,
                split_special_tokens=True,
            )
