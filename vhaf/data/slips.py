"""Labels that are no class: a way to say none, a mark on a row that was passed over, or a typing error."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from vhaf.data.cells import folded
from vhaf.data.notes import Notes, quoted
from vhaf.data.questions import Answer, Question
from vhaf.data.sentences import Sentences

NONE = "none"
MOST_SLIPS = 2  # rows; what more rows have is a habit
_PASSED_OVER = frozenset(["skip", "skipped", "todo", "to do", "tbd", "unsure", "not sure", "unclear", "n/a"])
_WELL_KNOWN, _SHORTEST_MISSPELT = 10, 5  # rows, and characters


def without_slips(
    files: Mapping[Path, Sentences], skipped: str | None, notes: Notes
) -> dict[Path, Sentences]:
    """`skipped` lists the labels that leave a row out, or is `none` if every word is a class."""
    uses, beside = Counter[str](), Counter[str]()
    for file in (file for file in files.values() if not file.example_of):
        for labels, count in Counter(file.labels).items():
            names = set(map(folded, labels))
            uses.update(dict.fromkeys(names, count))
            beside.update(dict.fromkeys(names, count * (len(names) > 1)))
    blanks = {name for name in uses if all(unicodedata.category(each)[0] == "P" for each in name)}
    skips = {name for name in blanks if "?" in name}
    if skipped != NONE:
        skips |= {folded(name.strip()) for name in (skipped or "").split(",")} & uses.keys()
        for name in sorted(uses.keys() - skips):
            if name in _PASSED_OVER and uses[name] <= MOST_SLIPS and len(uses) < uses.total() / 2:
                skips.add(name)
            elif name in _PASSED_OVER:
                raise _question(files, name, "may mark rows that were passed over", skipped)
            elif uses[name] == 1 and (meant := _meant(name, uses)):
                raise _question(
                    files, name, f"may be a slip for {quoted(meant)}; correct it if it is", skipped
                )
    # Some corpora have a class of that name, which then often stands beside others.
    nones = {NONE} & uses.keys() if beside[NONE] <= max(MOST_SLIPS, uses[NONE] / 5) else set()
    dropped = blanks | skips | nones
    return {
        path: _without(file, dropped, nones, skips, notes) if dropped and not file.example_of else file
        for path, file in files.items()
    }


def _without(file: Sentences, dropped: set[str], nones: set[str], skips: set[str], notes: Notes) -> Sentences:
    kept = {own: tuple(name for name in own if folded(name) not in dropped) for own in set(file.labels)}
    blank, declined, passed = set(file.blank), set(file.declined), set[int]()
    for number, own in zip(file.numbers, file.labels, strict=True):
        if own and not kept[own]:
            names = set(map(folded, own))
            (passed if names & skips else declined if names & nones else blank).add(number)
    notes.add("rows that were passed over, left out", len(passed), " or ".join(map(quoted, sorted(skips))))
    labels = [kept[own] for own in file.labels]
    return replace(file, labels=labels, blank=blank, declined=declined).without(passed)


def _meant(name: str, uses: Counter[str]) -> str:
    """A common class that is one wrong, missing, extra or swapped letter away."""

    def shortened(word: str) -> set[str]:
        return {word, *(word[:at] + word[at + 1 :] for at, letter in enumerate(word) if letter.isalpha())}

    if len(name) < _SHORTEST_MISSPELT - 1 or len(uses) > 1000:
        return ""
    own = shortened(name)
    common = (
        each for each, count in uses.items() if count >= _WELL_KNOWN and len(each) >= _SHORTEST_MISSPELT
    )
    return next((each for each in common if abs(len(each) - len(name)) < 2 and own & shortened(each)), "")


def _question(files: Mapping[Path, Sentences], name: str, doubt: str, skipped: str | None) -> Question:
    path, number = next(
        (path, number)
        for path, file in files.items()
        for number, own in zip(file.numbers, file.labels, strict=True)
        if name in map(folded, own)
    )
    return Question(
        f"{path}, row {number}: the label {quoted(name)} {doubt}",
        Answer({"skip_labels": ",".join(filter(None, [skipped, name]))}, "it is to be left out"),
        *([] if skipped else [Answer({"skip_labels": NONE}, "it is a class")]),
    )
