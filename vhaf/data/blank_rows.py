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
    files, kept = _without_none(files), []
    for file, path in zip(files, paths, strict=True):
        waiting = _waiting(file, path, files, meaning)
        notes.add(
            "rows that are not labelled yet, left out",
            len(waiting),
            "if they have no class, pass --blank-rows none",
        )
        kept.append(file.without(waiting) if waiting else file)
    return kept


def _without_none(files: Sequence[Sentences]) -> Sequence[Sentences]:
    """Beside another label it is a class, and so it is in FewAsp."""
    having = {own for file in files for own in set(file.labels) if NONE in map(folded, own)}
    if not any(set(map(folded, own)) != {NONE} for own in having):
        for file in (file for file in files if having and not file.example_of):
            file.labels = [() if own in having else own for own in file.labels]
    return files


def _waiting(file: Sentences, path: Path, files: Sequence[Sentences], meaning: str | None) -> set[int]:
    rows = [
        (number, text, labels)
        for number, text, labels in zip(file.numbers, file.texts, file.labels, strict=True)
        if text
    ]
    blank = {number: text for number, text, _ in rows if number in file.blank}
    if meaning or not blank:
        return set(blank) if meaning == "unlabelled" else set()
    if any(not labels and number not in blank for number, _, labels in rows):  # it has a way to say none
        return set(blank)
    waiting = blank.keys() & file.suggested.keys()
    numbers = [number for number, *_ in rows if number not in waiting]
    block = _block(numbers, set(blank))
    scattered = sorted(blank.keys() - waiting - set(block))
    is_unusual = len(scattered) > _USUAL_SHARE * (len(numbers) - len(block))
    for group in [block, scattered] if is_unusual else [block]:
        if (
            len(group) < _FEWEST_TO_JUDGE
            or _likeness([blank[each] for each in group], files) < _LIKE_LABELLED
        ):
            continue
        if group is scattered or len(block) <= _USUAL_SHARE * len(numbers):
            raise Question(
                f"{path}: {len(group):,} rows have no label, and many of them read like labelled ones",
                Answer({"blank_rows": "unlabelled"}, "they are not labelled yet"),
                Answer({"blank_rows": "none"}, "they have no class"),
            )
        waiting |= set(block)
    return waiting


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
