"""Signs that a file was read without an error, but not as it was meant."""

from collections import Counter
from collections.abc import Iterator, Sequence

from vhaf.data.class_names import ASK
from vhaf.data.notes import quoted, some
from vhaf.data.sentences import Sentences

_FEWEST_ROWS, _MANY_CLASSES = 3, 50


def suspicions(files: Sequence[Sentences], *, is_described: bool) -> Iterator[str]:
    uses = Counter(name for file in files for labels in file.labels for name in set(labels))
    rows, names = sum(sum(map(bool, file.texts)) for file in files), sorted(uses)
    if everywhere := _in_every_sentence(files, uses):
        which = "every class" if len(everywhere) == len(names) else some(map(quoted, everywhere))
        yield f"every sentence has {which}; check --labels-column, --answer-column and --absent"
    for mark in "#+/|;":
        if joined := [
            name for name in names if mark in name and {*map(str.strip, name.split(mark))} <= uses.keys()
        ]:
            yield f"the class {quoted(joined[0])} joins others; split it with --label-separator {mark!r}"
    if names and not is_described and all(name.isdecimal() for name in names):
        yield f"the classes are numbers, which tell the model nothing; {ASK}"
    if len(names) > _MANY_CLASSES and 2 * sum(count == 1 for count in uses.values()) > max(len(names), rows):
        yield f"most of the {len(names):,} classes have one sentence, as ids would; check --labels-column"


def _in_every_sentence(files: Sequence[Sentences], uses: Counter[str]) -> list[str]:
    """A sentence may have a row for each of its labels."""
    texts = {text for file in files for text in file.texts if text}
    return [
        name
        for name in sorted(name for name, count in uses.items() if count >= len(texts) >= _FEWEST_ROWS)
        if texts
        <= {text for file in files for text, own in zip(file.texts, file.labels, strict=True) if name in own}
    ]
