"""A trained detector as many classifiers in many threads share it. It keeps nothing of what it reads."""

from collections.abc import Sequence

from vhaf.augmentation.candidates import CandidateModel, Prompt
from vhaf.augmentation.labels import vote
from vhaf.data.rows import Rows
from vhaf.encoder.encoder import TOKENIZER_LOCK
from vhaf.episodic.detector import Detector
from vhaf.own.labels import plain_labels


class Network:
    def __init__(self, detector: Detector) -> None:
        self.head, self.encoder, self.config = detector.head, detector.encoder, detector.config
        self.device = detector.hardware.device
        # Not the detector's label writer, which remembers every sentence that it has seen.
        mlm = detector.label_writer.mlm
        self._candidates = CandidateModel(mlm, detector.hardware) if mlm else None

    def label_texts(self, rows: Rows, examples: Sequence[Sequence[str]]) -> list[str]:
        """Each class's name or description, and the m words that its `examples` vote for."""
        texts = []
        for label, own in zip(plain_labels(rows), examples, strict=True):
            with TOKENIZER_LOCK:
                ballots = self._candidates([Prompt(text, label) for text in own]) if self._candidates else []
            texts.append(" ".join([label, *vote(ballots, self.config.m)]))
        return texts
