"""The labels in a cell: text with separators, or a list printed as text."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise

from vhaf.data.cells import cell_text, plain_word
from vhaf.data.label_objects import Labels, judged, listed_labels, not_labels, parsed
from vhaf.data.limits import MAX_TEXT_CHARACTERS
from vhaf.data.notes import quoted
from vhaf.data.polarity import POLARITIES, is_polarity, likely_polarity, polarity_of, ways_to_split
from vhaf.data.questions import Answer

NO_SEPARATOR, SOME_COMMAS = "none", "some-commas"
_SEPARATORS = (";", "|", "\n", ",")  # in the order of how unlikely each is within a name
_RARE_SEPARATORS = ("#", "/", "+", " ")
_QUOTED_LIST = re.compile(r"""(c?\(|\[|\{)[\s\[{(]*(np\.str_\()?['"]""")
_QUADRUPLE = re.compile(r"-?\d+,-?\d+ (\S+) (\d) -?\d+,-?\d+")  # ACOS: a span, a class, a polarity, a span
_BARE_LIST = re.compile(r"\[([^\[\]]*)\]|(?:set)?\(\)")
_PAIR = re.compile(r"\(([^(),]+),([^(),]+)\)")  # (battery, positive)
_BRACED_LABELS = re.compile(r"(\{[^{}]*\}[\s;,|]*)+")  # {BATTERY#Positive};{SCREEN, negative};


class AmbiguousCell(ValueError):
    def __init__(self, cell: str, separator: str, otherwise: str) -> None:
        super().__init__(f"cannot tell whether {separator!r} separates labels in {quoted(cell)}")
        self.cell = cell
        self.answers = [
            Answer({"label_separator": separator.replace("\n", "\\n")}, "it always separates labels"),
            Answer({"label_separator": otherwise.replace("\n", "\\n")}, "names contain it"),
        ]


def printed_labels(cell: str) -> Labels | None:
    """The labels of a list as Python, NumPy, JSON, R or a database prints it; None for other text."""
    cell = cell.strip()
    if len(cell) > MAX_TEXT_CHARACTERS:
        raise not_labels(cell)
    if _QUOTED_LIST.match(cell):
        if (value := parsed(cell)) is not cell:
            return listed_labels(value)
        if not re.fullmatch(r'\{"[^{}:]*\}', cell):  # PostgreSQL quotes only some names: {"a b",c}
            raise not_labels(cell)
    pairs = _PAIR.findall(cell)
    if (
        pairs
        and not _PAIR.sub("", cell).strip("[];,| ")
        and all(likely_polarity(plain_word(own)) for _, own in pairs)
    ):
        return sum((judged(listed_labels(name), polarity) for name, polarity in pairs), ())
    if _BRACED_LABELS.fullmatch(cell):
        groups = [_bare_labels(inner) for inner in re.findall(r"\{(.*?)\}", cell, re.DOTALL)]
        return sum(
            (judged(own[:1], own[1]) if len(own) == 2 and is_polarity(own[1]) else own for own in groups), ()
        )
    if not cell.startswith("[(") and (bare := _BARE_LIST.fullmatch(cell)):
        return _bare_labels(bare[1] or "")
    if quadruple := _QUADRUPLE.fullmatch(cell):
        return judged(listed_labels(quadruple[1]), dict(enumerate(POLARITIES)).get(int(quadruple[2])))
    if cell.startswith(("[[", "[(")):
        if (value := parsed(cell)) is cell:
            raise not_labels(cell)
        return listed_labels(value)
    return None


def _bare_labels(listed: str) -> Labels:
    listed = " ".join(listed.split())
    delimiter = " " if re.fullmatch(r"[\d. ]+", listed) else ";" if ";" in listed else ","
    return listed_labels(next(csv.reader([listed], delimiter=delimiter, skipinitialspace=True)))


def split_labels(cell: str, separator: str, beginnings: set[str]) -> Labels:
    """A piece that is one of the `beginnings` stays with the piece after it."""
    names = [""]
    for piece in [cell] if separator == NO_SEPARATOR else cell.split(separator):
        names[-1] += piece
        if _key(piece) in beginnings:
            names[-1] += separator
        else:
            names.append("")
    return listed_labels(names)


def beginnings_of_names(cells: Mapping[str, int]) -> set[str]:
    """Pieces before a comma that end no cell, and whose followers appear only after them."""
    before, after = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    rows = Counter[str]()
    for cell, count in cells.items():
        for first, second in pairwise(["", *cell.split(","), ""]):
            is_spaced = second.startswith(" ")  # as a comma within a name is
            before[_key(second)].add(_key(first) if is_spaced else "")
            after[_key(first)].add(_key(second))
            rows[_key(first)] += count
    return {
        piece
        for piece, followers in after.items()
        if piece and rows[piece] > 1 and all(each and before[each] == {piece} for each in followers)
    }


def _key(piece: str) -> str:
    return cell_text(piece).casefold()


def find_separator(cells: Mapping[str, int]) -> str:
    """What separates the labels in a column with these cells, each with its number of rows."""
    texts = {cell: _key(cell) for cell in cells}
    present = [mark for mark in _SEPARATORS if any(mark in text for text in texts.values())]
    if not present and any(" " in text for text in texts.values()) and all(map(_are_judged, texts.values())):
        return " "
    chosen = present[0] if present else NO_SEPARATOR
    parts = {cell: _pieces(text, chosen) if present else {text} for cell, text in texts.items()}
    uses = Counter(name for names in set(map(frozenset, parts.values())) for name in names)
    if chosen == "," and (beginnings := beginnings_of_names(cells)):
        raise AmbiguousCell(next(cell for cell in cells if parts[cell] & beginnings), ",", SOME_COMMAS)
    if chosen == "," and max(uses.values(), default=0) < 2:  # no part ever appears apart from the others
        raise AmbiguousCell(next(cell for cell in cells if "," in cell), ",", NO_SEPARATOR)
    for mark in present[1:]:
        for cell, names in parts.items():
            if any(mark in name and _pieces(name, mark) & uses.keys() for name in names):
                raise AmbiguousCell(cell, mark, chosen)
    for mark in () if present else _RARE_SEPARATORS:
        # One such name can be chance: "credit card" beside "credit" and "card".
        joined = [cell for cell, text in texts.items() if mark in text and _pieces(text, mark) <= uses.keys()]
        if len(joined) > 1:
            raise AmbiguousCell(joined[0], mark, NO_SEPARATOR)
    return chosen


def _are_judged(text: str) -> bool:
    """Whether each word is a whole label, as in `food:positive price:negative`."""
    ways = (ways_to_split(word)[:1] for word in text.split())
    return " " not in text or all(
        own and (polarity_of(own[0].word) or likely_polarity(own[0].word)) for own in ways
    )


def _pieces(text: str, separator: str) -> set[str]:
    return {piece.strip() for piece in text.split(separator)} - {""}
