"""A trained detector as many classifiers in many threads share it. It keeps nothing of what it reads."""

from collections.abc import Sequence

from vhaf.augmentation.candidates import computing
from vhaf.augmentation.labels import label_texts, plain_labels
from vhaf.data.rows import Rows
from vhaf.encoder.encoder import TOKENIZER_LOCK
from vhaf.episodic.detector import Detector


class Network:
    def __init__(self, detector: Detector) -> None:
        self.head, self.encoder, self.config = detector.head, detector.encoder, detector.config
        self.device = detector.hardware.device
        # Not the detector's label writer, which remembers every sentence that it has seen.
        mlm = detector.label_writer.mlm
        self._find = computing(mlm, detector.hardware) if mlm else None

    def label_texts(self, rows: Rows, examples: Sequence[Sequence[str]]) -> list[str]:
        """Each class's name or description, and the m words that its `examples` vote for."""
        with TOKENIZER_LOCK:
            return label_texts(
                plain_labels(rows.classes, rows.descriptions), examples, self.config.m, self._find
            )
