"""The roles that columns play: the names that they go by, and what their cells must hold."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from vhaf.data.cells import plain_word, tidy_text
from vhaf.data.polarity import NOT_MENTIONED, likely_polarity

TASK_FIELDS = ("data", "fields", "inputs")  # under which labelling tools keep what was shown
POSITIONS = re.compile(r"([1-9]\d{0,5})(-(\d{0,6}))?")
_OF_A_TASK = re.compile(rf"(?:{'|'.join(TASK_FIELDS)})\.(.+)")
_FLAGS = frozenset(["true", "false", "yes", "no", "y", "n", "nan"])
_DATE = re.compile(r"\d{4}-\d\d(-\d\d.*)?|\d\d?([./ -])(\d\d?|[a-z]{3,9})\2(\d\d){1,2}\b.*|\d\d?:\d\d.*")
_KEY = re.compile(r"(?=\S*[\d@])\S+")  # an id, an address or an amount
_MOST_LABEL_WORDS, _FEWEST_KEYS = 8, 20
# The last word in the names of columns that say who wrote, when, where or of what.
_CIRCUMSTANCE = re.compile(
    r".*(\b(id|key|no|number|index|date|time|day|week|month|year|branch|store|shop|site|location|region|country"
    r"|city|state|channel|source|platform|device|language|lang|rating|star|score|user|username|author|reviewer"
    r"|customer|agent|name|email|url|product|model|brand|version|status|gender|age|title|split)s?)"
)


def holds_text(cells: Iterable[object]) -> bool:
    """Whether a column can be the text: it is not mostly numbers, dates or flags. An empty one can.

    Each value counts once, since in a survey most people answer "no" or "-".
    """
    values = set(map(plain_word, cells)) - {""}
    return 2 * sum(map(_is_worded, values)) >= len(values)


def _is_worded(value: str) -> bool:
    return value not in _FLAGS and sum(map(str.isalpha, value)) >= max(1, sum(map(str.isdigit, value)))


def holds_polarities(uses: Counter[str]) -> bool:
    """Given how often a column has each value."""
    words = [word for word in map(plain_word, uses.elements()) if word not in NOT_MENTIONED]
    if {"-1", "1"} <= set(words) <= {"-1", "0", "1"}:
        return True
    meanings = Counter(map(likely_polarity, words if len(uses) < _FEWEST_KEYS else ()))
    return 4 * meanings[""] < len(words) and len(meanings.keys() - {""}) > 1


def holds_labels(name: str, uses: Counter[str], rows: int) -> bool:
    """Whether a column can be the labels: it is not dates, polarities, ids or a sentence for each row."""
    values = list(map(plain_word, uses))
    if holds_polarities(uses) or 2 * sum(bool(_DATE.fullmatch(value)) for value in values) > len(values):
        return False
    cells = (cell for cell in uses.elements() if cell[0] not in "[{")
    parts = [part for cell in cells for part in re.split(r"\s*[;,|\n]\s*", cell)]
    recur, is_sparse = 10 * len(set(parts)) < 9 * len(parts), 10 * uses.total() < 9 * rows
    if not parts or recur or is_sparse or LABELS.is_certain(name):  # a support set has each class once
        return True
    are_keys = all(_KEY.fullmatch(part) and not part.isdecimal() for part in parts)
    are_sentences = sum(len(value.split()) for value in values) > _MOST_LABEL_WORDS * len(values)
    return not (are_sentences or (are_keys and len(parts) >= _FEWEST_KEYS))


def looks_like_labels(name: str, uses: Counter[str], rows: int) -> bool:
    """Whether to propose a column that has no usual name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()
    if not (uses and holds_labels(name, uses, rows)) or (
        _CIRCUMSTANCE.fullmatch(words) and not re.search(_LABEL, words)
    ):
        return False
    parts = [plain_word(part) for cell in uses.elements() for part in re.split("[;,|]", cell)]
    if any(_is_worded(part) and not _KEY.fullmatch(part) for part in parts):
        return True
    codes = set(parts)  # which must recur, and be more than a flag
    return 1 < len(codes) <= len(parts) / 2 and not codes <= _FLAGS | {"0", "1"}


def _positions(stated: str, width: int) -> list[int]:
    """Of 2, 2-4 or 2-, counted from 1."""
    if not (found := POSITIONS.fullmatch(stated)):
        return []
    last = int(found[3] or width) if found[2] else int(found[1])
    return list(range(int(found[1]) - 1, min(last, width)))


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+|\(s\)", "", tidy_text(name[:200]).casefold())


@dataclass(frozen=True)
class Role:
    name: str  # a column of this very name wins over the other usual ones
    usual: re.Pattern[str]
    option: str = ""  # that states it
    rare: re.Pattern[str] | None = None  # names that count only where a table has none of the usual ones
    stated: str | None = None

    def stating(self, name: str | None) -> Self:
        return replace(self, stated=name)

    def matches(self, columns: Sequence[str]) -> list[int]:
        if self.stated is None:
            return [at for at, name in enumerate(columns) if self.usual.fullmatch(plain_name(name))]
        exact = [at for at, name in enumerate(columns) if name == self.stated]
        return exact or [at for at, name in enumerate(columns) if plain_name(name) == plain_name(self.stated)]

    def rare_matches(self, columns: Sequence[str]) -> list[int]:
        pattern = None if self.stated else self.rare
        return [at for at, name in enumerate(columns) if pattern and pattern.fullmatch(plain_name(name))]

    def candidates(self, columns: Sequence[str]) -> list[int]:
        inner = {at: path[1] for at, name in enumerate(columns) if (path := _OF_A_TASK.fullmatch(name))}
        places, names = list(inner), list(inner.values())
        found = (
            self.matches(columns)
            or [places[at] for at in self.matches(names)]
            or (places if self.stated is None and self.name == "text" else [])
            or self.rare_matches(columns)
            or (_positions(self.stated, len(columns)) if self.stated else [])
        )
        return [at for at in found if self.is_certain(columns[at])] or found

    def is_certain(self, column: str) -> bool:
        return self.stated is not None or plain_name(column) == self.name

    def listed(self, columns: Sequence[str]) -> Iterator[Self]:
        """Each of a stated list. Names may have commas, so the longest run of parts that is one counts."""
        parts = str(self.stated).split(",")
        while parts:
            runs = (",".join(parts[:count]).strip().strip('"') for count in range(len(parts), 0, -1))
            name = next((run for run in runs if self.stating(run).matches(columns)), parts[0].strip())
            yield self.stating(name)
            parts = parts[name.count(",") + 1 :]


_LABEL = "(labels?|aspects?|(aspect)?categor(y|ies)|intents?|class(es)?|tags?|topics?)(names?)?"

TEXT = Role(
    "text",
    re.compile(
        "texts?|sentences?|(sentence|review|comment|message|feedback)(text|body)?"
        "|utterance|content|body|document|tweet|query|question"
    ),
    "text_column",
    re.compile("responses?|verbatims?|data|input"),
)
LABELS = Role(
    "labels",
    re.compile(rf"{_LABEL}\d*|cats|accept|choices"),
    "labels_column",
    re.compile(r"(codes?|themes?|annotation|taxonomy|choice|quad(ruple|ruplet)?s?)\d*"),
)
POLARITY = Role("polarity", re.compile(r"(aspect)?(polarit(y|ies)|sentiments?)\d*"), "polarity_column")
OF_THE_WHOLE = re.compile("(overall|predicted|review)(sentiment|polarity)|overall")  # and not of an aspect
CLASS = Role("class", re.compile(f"{_LABEL}|name"))
DESCRIPTION = Role("description", re.compile("descriptions?|definition|meaning|text"))
