"""Whether a row without labels has no class, or has not been labelled yet.

Blank cells do not say, and neither do an empty list or a row of zeros, which tools write by themselves.
Words alone cannot tell: rows of no class often read like the others. So it also counts how many there are,
and whether they stand together, as the rest of a sheet does where someone has stopped labelling.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vhaf.data.notes import Notes
from vhaf.data.questions import Answer, Question
from vhaf.data.sentences import Sentences
from vhaf.data.slips import MOST_SLIPS
from vhaf.data.words import words

_FEWEST_TO_JUDGE, _FEWEST_IN_A_BLOCK = 20, 10
_MOST_JUDGED, _JUDGED_CHARACTERS = 2_000, 1_000
_LIKE_LABELLED = 0.5  # rows that wait for a label had 0.7 or more, in nine corpora
_USUAL_SHARE = 0.4  # corpora have up to so many rows of no class
_NEARLY_ALL = 0.8
_BY_CHANCE = 1e-4


class _Unlabelled(NamedTuple):
    """A file's rows without labels, by their numbers."""

    waiting: set[int]
    doubtful: dict[int, str]  # with their texts
    are_written: bool = False  # the doubtful ones are zeros or empty lists, in a file that has blanks too


def settled(files: Mapping[Path, Sentences], meaning: str | None, notes: Notes) -> dict[Path, Sentences]:
    """Without the rows that wait for a label. A `meaning` settles it."""
    every, kept, scattered = list(files.values()), {}, dict[Path, list[str]]()
    for path, file in files.items():
        waiting, doubtful, are_written = _unlabelled(file)
        if meaning == "none":  # which is said of the user's own files, if there are any
            waiting = set() if all(each.suggested for each in every) else waiting & file.suggested.keys()
        elif meaning and not are_written:
            waiting |= doubtful.keys()
        elif doubtful:
            numbers = [
                n for n, text in zip(file.numbers, file.texts, strict=True) if text and n not in waiting
            ]
            blocks = _blocks(numbers, doubtful)
            if (
                are_waiting := _are_waiting([doubtful[n] for n in blocks], len(numbers), every)
            ) is None and not meaning:
                raise _question(path, len(blocks), "stand together")
            waiting.update(() if are_waiting is False else blocks)
            scattered[path] = [text for n, text in doubtful.items() if n not in waiting and not are_written]
        kept[path] = file.without(waiting) if waiting else file
    before, after = (sum(sum(map(bool, file.texts)) for file in each) for each in (every, kept.values()))
    notes.add(
        "rows not labelled yet, left out", before - after, "if they have no class, pass --blank-rows none"
    )
    texts = [text for own in scattered.values() for text in own]
    if len(texts) >= _FEWEST_TO_JUDGE and len(texts) > _USUAL_SHARE * after:
        likeness = _likeness(texts, every)
        if likeness is None or likeness >= _LIKE_LABELLED:
            raise _question(max(scattered, key=lambda path: len(scattered[path])), len(texts), "are many")
    return kept


def _question(path: Path, rows: int, sign: str) -> Question:
    return Question(
        f"{path}: {rows:,} rows have no label. They {sign}, so they may still be waiting for one",
        Answer({"blank_rows": "unlabelled"}, "they are not labelled yet"),
        Answer({"blank_rows": "none"}, "they have no class"),
    )


def _unlabelled(file: Sentences) -> _Unlabelled:
    """Where a file has a firmer way to say "no class", rows that do not use it wait."""
    rows = zip(file.numbers, file.texts, file.labels, file.unknown or repeat(()), strict=False)
    texts = {number: text for number, text, labels, unknown in rows if text and not (labels or unknown)}
    declined, blank = texts.keys() & file.declined, texts.keys() & file.blank - file.declined
    written, suggested = texts.keys() - declined - blank, blank & file.suggested.keys()

    def is_habit(own: set[int], others: set[int]) -> bool:
        """A slip or two must not change what many other rows mean."""
        if not 0 < len(own) <= MOST_SLIPS:
            return bool(own)
        return len(others.difference(_blocks(file.numbers, others))) <= 3 * len(own)

    if is_habit(declined, blank | written):
        return _Unlabelled(blank | written, {})
    if blank and is_habit(written, blank):
        are_written = len(blank) > MOST_SLIPS or len(written) < _FEWEST_TO_JUDGE
        return _Unlabelled(blank, {number: texts[number] for number in written}, are_written)
    return _Unlabelled(suggested, {number: texts[number] for number in (blank | written) - suggested})


def _are_waiting(texts: list[str], rows: int, files: Sequence[Sentences]) -> bool | None:
    """Of the blocks in a file of so many rows. None where it takes the user to say."""
    if len(texts) < _FEWEST_IN_A_BLOCK:
        return False
    likeness, share = _likeness(texts, files), len(texts) / rows
    is_like = likeness is not None and likeness >= _LIKE_LABELLED
    if len(texts) < _FEWEST_TO_JUDGE:
        return None if is_like and share > _USUAL_SHARE else False
    if likeness is None:  # too few rows are labelled to tell by their words
        return True if _NEARLY_ALL < share < 1 else None if share > _USUAL_SHARE else False
    if is_like:
        return True if share > _USUAL_SHARE else None
    return None if _NEARLY_ALL < share < 1 else False


def _blocks(numbers: Sequence[int], blank: Collection[int]) -> list[int]:
    """The longest runs of blank rows, where the other blank rows could hardly have made them by chance."""
    runs = (list(run) for is_blank, run in groupby(numbers, blank.__contains__) if is_blank)
    longest, found, taken = sorted(runs, key=len, reverse=True), 0, 0
    for count, run in enumerate(longest, 1):
        taken += len(run)
        share = (len(blank) - taken + 1) / (len(numbers) - taken + 2)
        is_long = count == 1 or len(run) >= _FEWEST_TO_JUDGE
        if taken == len(numbers) or (is_long and len(numbers) * share ** len(run) < _BY_CHANCE):
            found = count
    return [number for run in longest[:found] for number in run]


def _likeness(texts: list[str], files: Sequence[Sentences]) -> float | None:
    """How often the texts have a class's typical word, against how often labelled rows do.

    Rows that wait for a label come near 1. With no typical word to go by, it is None.
    """
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import MultiLabelBinarizer

    labelled = sorted(
        {row for file in files for row in zip(file.texts, file.labels, strict=True) if all(row)}
    )
    labelled, texts = (
        labelled[:: len(labelled) // _MOST_JUDGED + 1],
        sorted(texts)[:: len(texts) // _MOST_JUDGED + 1],
    )
    if len(labelled) < _FEWEST_TO_JUDGE:
        return None
    # Every row has the empty word, so that the vocabulary is never empty.
    counter = CountVectorizer(binary=True, analyzer=lambda text: ["", *words(text.lower())])
    has_RW = counter.fit_transform(
        text[:_JUDGED_CHARACTERS] for text in [*(text for text, _ in labelled), *texts]
    )
    labels_RN = MultiLabelBinarizer().fit_transform([labels for _, labels in labelled])
    fold_R, shown_R = np.arange(has_RW.shape[0]) % 5, np.zeros(has_RW.shape[0])
    for fold in range(5):
        known = np.flatnonzero(fold_R[: len(labelled)] != fold)
        hits_WN, uses_W1 = has_RW[known].T @ labels_RN[known], has_RW[known].T @ np.ones((len(known), 1))
        usual_N = labels_RN[known].mean(0)
        excess_WN = (hits_WN - uses_W1 * usual_N) / (1 - usual_N + 1e-9) / (uses_W1 + 2)
        shown_R[fold_R == fold] = has_RW[fold_R == fold].multiply(excess_WN.max(1)).max(1).toarray()[:, 0]
    own_R, blank_Q = np.split(shown_R, [len(labelled)])
    if (typical := np.median(own_R)) <= 0:
        return None
    return float((blank_Q >= typical).mean() / (own_R >= typical).mean())
