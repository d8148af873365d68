"""A trained detector as many classifiers in many threads share it. It keeps nothing of what it reads."""

from collections.abc import Iterable

import torch

from vhaf.augmentation.candidates import CandidateModel
from vhaf.augmentation.labels import plain_label, vote, voters
from vhaf.data.episodes import SupportSet
from vhaf.encoder.encoded import EncodedTexts
from vhaf.episodic.detector import Detector
from vhaf.prediction.reader import TOKENIZER_LOCK, TextReader


class Network:
    def __init__(self, detector: Detector) -> None:
        self.head, self.config, self.device = detector.head, detector.config, detector.hardware.device
        self._encoder, self.reader = detector.encoder, TextReader(detector.encoder)
        # Not the detector's label writer, which remembers every sentence that it has seen.
        mlm = detector.label_writer.mlm
        self._candidates = CandidateModel(mlm, detector.hardware) if mlm else None

    @torch.no_grad()
    def encode(self, texts: Iterable[str]) -> EncodedTexts:
        with TOKENIZER_LOCK:
            return self._encoder(texts)

    @torch.no_grad()
    def embed(self, texts: Iterable[str]) -> EncodedTexts:
        with TOKENIZER_LOCK:
            return self._encoder.embed(texts)

    def label_texts(self, support: SupportSet) -> list[str]:
        """Each class's name or description, and the m words that its examples vote for."""
        if self._candidates is None:
            return [plain_label(name, support) for name in support.classes]
        texts = []
        for prompts in voters(support, "support", None):
            with TOKENIZER_LOCK:
                ballots = self._candidates(prompts)
            texts.append(" ".join([prompts[0].label, *vote(ballots, self.config.m)]))
        return texts
