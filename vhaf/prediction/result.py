"""What a classifier says about one text."""

from dataclasses import dataclass
from typing import Any, TypedDict


class WeightedWord(TypedDict):
    word: str
    weight: float  # its share of what the text's words added to the label


@dataclass(frozen=True)
class Prediction:
    text: str
    labels: list[str]  # the classes that reach their threshold, the highest first
    scores: dict[str, float]  # of every class, each between 0 and 1 whatever the others are
    explanation: dict[str, list[WeightedWord]] | None = None  # of each label, if asked for
    truncated: bool = False  # only the beginning of the text was read
    sentences: dict[str, str] | None = None  # the one behind each label, where the text has several

    def as_dict(self) -> dict[str, Any]:
        """The line that `vhaf predict --json` prints."""
        more = {
            "sentences": self.sentences,
            "explanation": self.explanation,
            "truncated": self.truncated or None,
        }
        line = {"text": self.text, "labels": self.labels, "scores": self.scores}
        return line | {key: value for key, value in more.items() if value is not None}
