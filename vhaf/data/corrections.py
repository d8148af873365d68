"""Sentences that two files label differently. Nothing in the files says which is right, so the user does."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from vhaf.data.cells import folded
from vhaf.data.notes import Notes, quoted
from vhaf.data.questions import Answer, Question
from vhaf.data.sentences import Sentences

_PART = re.compile(r"(.*(fold|part|shard|chunk))[\W_]?\d+.*|(.*)\d+-of-\d+.*")  # as a program cuts a table
_Said = dict[str, set[str]]  # a sentence's folded classes, each with its polarities


def correcting(stated: str | None, path: Path) -> int:
    """The file's place in the stated list, from 1, or 0. A name with commas is found whole."""
    listed = f",{stated or ''},".replace(", ", ",")
    names = (f",{name},".replace(", ", ",") for name in (path.name, path, path.resolve()))
    return max(map(listed.rfind, names)) + 1


def corrected(
    files: Mapping[Path, Sentences], stated: str | None, notes: Notes, *, skips_blanks: bool
) -> dict[Path, Sentences]:
    """Without the rows that a file of corrections replaces."""
    counts = Counter(text for file in files.values() for text in set(file.texts)) if len(files) > 1 else {}
    shared = {text for text, count in counts.items() if text and count > 1}
    if stated == "none" or not shared:
        return dict(files)
    said = {path: _said(file, shared, skips_blanks) for path, file in files.items() if not file.example_of}
    ranks, replaced = {path: correcting(stated, path) for path in said}, defaultdict[Path, set[str]](set)
    for text in sorted(shared):
        having = [path for path in said if text in said[path]]
        best = [path for path in having if ranks[path] == max(map(ranks.__getitem__, having))]
        for pair in combinations(best, 2):
            if differ(*(said[path][text] for path in pair)) and not _are_one_table(*pair):
                raise _question(sorted(pair, key=lambda path: len(files[path].texts)), text, said, stated)
        for path in (path for path in having if path not in best):
            replaced[path].update([text] * differ(said[path][text], said[best[0]][text]))
    notes.add("sentences whose labels were corrected by another file", len(set().union(*replaced.values())))
    return {path: _without(file, replaced[path]) if replaced[path] else file for path, file in files.items()}


def _are_one_table(*paths: Path) -> bool:
    one, other = (_PART.fullmatch(path.stem) for path in paths)
    return bool(one and other and one.groups() == other.groups())


def _said(file: Sentences, texts: set[str], skips_blanks: bool) -> dict[str, _Said]:
    found: dict[str, _Said] = {}
    for number, text, labels in zip(file.numbers, file.texts, file.labels, strict=True):
        if text in texts and (labels or not skips_blanks or number in file.declined):
            found.setdefault(text, {}).update({folded(name): set() for name in labels})
    for text, name, polarity in file.polarities:
        found.get(text, {}).get(folded(name), set()).add(polarity)
    return found


def differ(one: _Said, other: _Said) -> bool:
    """To give a polarity where the other file has none is no disagreement."""
    return one.keys() != other.keys() or any(
        own and other[name] and own != other[name] for name, own in one.items()
    )


def _without(file: Sentences, texts: set[str]) -> Sentences:
    kept = file.without(
        {number for number, text in zip(file.numbers, file.texts, strict=True) if text in texts}
    )
    return replace(kept, polarities=[each for each in file.polarities if each[0] not in texts])


def _question(
    pair: Sequence[Path], text: str, said: Mapping[Path, Mapping[str, _Said]], stated: str | None
) -> Question:
    first, second = (said[path] for path in pair)
    count = sum(differ(first[each], second[each]) for each in first.keys() & second.keys())
    names = [path.name if pair[0].name != pair[1].name else str(path) for path in pair]
    labels = [
        quoted("; ".join("#".join([name, *sorted(own)]) for name, own in each[text].items()) or "none")
        for each in (first, second)
    ]
    answers = [
        Answer({"corrections": ",".join(filter(None, [stated, name]))}, "that file is right")
        for name in names
    ]
    return Question(
        f"{pair[0]} and {pair[1]} label {count:,} {'sentence' if count == 1 else 'sentences'} differently: "
        f"{quoted(text)} has {labels[0]} in the one and {labels[1]} in the other",
        *answers,
        *([] if stated else [Answer({"corrections": "none"}, "the labels of both hold")]),
    )
