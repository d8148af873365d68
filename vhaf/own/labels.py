"""The label text of each of the user's classes."""

from collections.abc import Mapping

from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.augmentation.labels import plain_name, vote
from vhaf.data.rows import Rows

_VOTERS = 5  # as in the papers' episodes


def plain_labels(rows: Rows) -> list[str]:
    return [rows.descriptions.get(name) or plain_name(name) for name in rows.classes]


def class_voters(rows: Rows) -> list[list[Prompt]]:
    return [
        [Prompt(rows.texts[row], label) for row in rows.examples(column, _VOTERS)]
        for column, label in enumerate(plain_labels(rows))
    ]


def label_texts(rows: Rows, m: int, candidates: Mapping[Prompt, Candidates]) -> list[str]:
    """With the m words that the class's rows vote for. `candidates` has those of all `class_voters`."""
    if not m:
        return plain_labels(rows)
    return [
        " ".join([label, *vote((candidates[prompt] for prompt in prompts), m)])
        for label, prompts in zip(plain_labels(rows), class_voters(rows), strict=True)
    ]
