"""Whether a row with empty label cells has no class, or has not been labelled yet.

Words alone cannot tell: rows of no class often read like the others. So it also counts how many are blank,
and whether they stand together, as the rest of a sheet does where someone has stopped labelling.
"""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from vhaf.data.cells import folded
from vhaf.data.notes import Notes
from vhaf.data.questions import Answer, Question
from vhaf.data.sentences import Sentences

NONE = "none"
_FEWEST_TO_JUDGE, _MOST_JUDGED, _JUDGED_CHARACTERS = 20, 2_000, 1_000
_LIKE_LABELLED = 0.5  # rows that wait for a label had 0.7 or more, in nine corpora
_USUAL_SHARE = 0.4  # corpora have up to so many rows of no class
_BY_CHANCE = 1e-4


def settled(
    files: Sequence[Sentences], paths: Sequence[Path], meaning: str | None, notes: Notes
) -> list[Sentences]:
    """Without the rows that wait for a label, and with `none` as no label. A `meaning` settles it."""
    files = _without_none(files)
    if meaning or not any(file.blank for file in files):
        waiting = [file.blank if meaning == "unlabelled" else set() for file in files]
    else:
        waiting = [_waiting(file, path, files) for file, path in zip(files, paths, strict=True)]
    kept = [file.without(own) if own else file for file, own in zip(files, waiting, strict=True)]
    before, after = (sum(sum(map(bool, file.texts)) for file in each) for each in (files, kept))
    notes.add(
        "rows not labelled yet, left out", before - after, "if they have no class, pass --blank-rows none"
    )
    scattered = [text for file in kept for text in _blank_texts(file).values()]
    if not meaning and len(scattered) > _USUAL_SHARE * after and _read_like_labelled(scattered, files):
        raise _question(
            next(path for file, path in zip(kept, paths, strict=True) if _blank_texts(file)), len(scattered)
        )
    return kept


def _question(path: Path, rows: int) -> Question:
    return Question(
        f"{path}: {rows:,} rows have no label, and many of them read like labelled ones",
        Answer({"blank_rows": "unlabelled"}, "they are not labelled yet"),
        Answer({"blank_rows": "none"}, "they have no class"),
    )


def _blank_texts(file: Sentences) -> dict[int, str]:
    rows = zip(file.numbers, file.texts, strict=True) if file.blank else ()
    return {number: text for number, text in rows if text and number in file.blank}


def _without_none(files: Sequence[Sentences]) -> Sequence[Sentences]:
    """Beside another label it is a class, and so it is in FewAsp."""
    having = {own for file in files for own in set(file.labels) if NONE in map(folded, own)}
    if not any(set(map(folded, own)) != {NONE} for own in having):
        for file in (file for file in files if having and not file.example_of):
            file.labels = [() if own in having else own for own in file.labels]
    return files


def _waiting(file: Sentences, path: Path, files: Sequence[Sentences]) -> set[int]:
    blank, rows = _blank_texts(file), zip(file.numbers, file.texts, file.labels, strict=True)
    has_labels = {number: bool(labels) for number, text, labels in rows if text}
    if not all(has or number in blank for number, has in has_labels.items()):  # it has a way to say none
        return set(blank)
    waiting = blank.keys() & file.suggested.keys()
    block = _block(numbers := [number for number in has_labels if number not in waiting], set(blank))
    if not _read_like_labelled([blank[number] for number in block], files):
        return waiting
    if len(block) <= _USUAL_SHARE * len(numbers):
        raise _question(path, len(block))
    return waiting | set(block)


def _read_like_labelled(texts: list[str], files: Sequence[Sentences]) -> bool:
    return len(texts) >= _FEWEST_TO_JUDGE and _likeness(texts, files) >= _LIKE_LABELLED


def _block(numbers: list[int], blank: set[int]) -> list[int]:
    """The longest run of blank rows, if the blank rows outside it could hardly have made it by chance."""
    runs = (list(run) for is_blank, run in groupby(numbers, blank.__contains__) if is_blank)
    longest = max(runs, key=len, default=[])
    if len(longest) == len(numbers):
        return longest
    share = (len(blank.intersection(numbers)) - len(longest) + 1) / (len(numbers) - len(longest) + 2)
    return longest if len(numbers) * share ** len(longest) < _BY_CHANCE else []


def _likeness(texts: list[str], files: Sequence[Sentences]) -> float:
    """How often the texts have a class's typical word, against how often labelled rows do.

    Rows that wait for a label come near 1. With no typical word to go by, it is 0.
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
        return 0
    # In a script without spaces, a word is two characters.
    words = CountVectorizer(binary=True, token_pattern=r"(?=([\u0e00-\u9fff]{2}|\b[^\W\u0e00-\u9fff]+\b))|$")
    has_RW = words.fit_transform(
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
        return 0
    return float((blank_Q >= typical).mean() / (own_R >= typical).mean())
