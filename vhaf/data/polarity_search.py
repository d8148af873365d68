"""Finds the polarities among the labels and beside them, so that none is a class or is lost."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import permutations

from vhaf.data.cells import folded, plain_word
from vhaf.data.columns import LABELS, OF_THE_WHOLE, POLARITY, holds_polarities, plain_name
from vhaf.data.formats.table import Table
from vhaf.data.label_objects import Labels, parsed
from vhaf.data.notes import quoted, some
from vhaf.data.options import ReadOptions
from vhaf.data.polarity import (
    MIXED,
    NOT_MENTIONED,
    POLARITIES,
    Judged,
    Tagged,
    is_polarity,
    likely_polarity,
    polarity_of,
    stated_absences,
    stated_polarities,
    ways_to_split,
)
from vhaf.data.predicted import added_columns, is_predicted
from vhaf.data.questions import Answer, Question
from vhaf.data.sentences import Sentences

_SIGNS, _SCALE = {"positive", "negative"}, {"-1", "0", "1", "+1"}
_MOST_VALUES = 7  # a column with more holds scores or comments
_INTEGER = re.compile(r"[+-]?\d{1,2}")


def interpreted(
    table: Table, rows: Mapping[str, int], options: ReadOptions, *otherwise: Answer
) -> dict[str, str]:
    """The polarity of each word, which is given with a row that has it. An unknown word gets a question."""
    stated = stated_polarities(options.polarity_values)
    has_scale = "-1" in rows and all(word in _SCALE for word in rows if _INTEGER.fullmatch(word))
    known = {word: stated.get(word) or polarity_of(word) * (has_scale or is_polarity(word)) for word in rows}
    if not (unknown := [word for word in rows if not known[word]]):
        return known
    guesses = _guesses(unknown)
    answers = (
        Answer(
            {"polarity_values": ",".join(map("=".join, (stated | guess).items()))},
            "that is what is meant" * (len(guesses) == 1),
        )
        for guess in guesses
    )
    raise table.error(
        rows[unknown[0]],
        f"{some(map(quoted, unknown))} {'is no polarity' if len(unknown) == 1 else 'are no polarities'} that "
        "vhaf knows; correct a slip, or say what is meant"
        + " with --polarity-values VALUE=positive,VALUE=negative,VALUE=neutral"
        * (not guesses),
        *answers,
        *otherwise,
    )


def _first_rows(uses: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Each word with the first row that has it, in the order of the file."""
    found: dict[str, int] = {}
    for word, number in sorted(uses, key=lambda use: use[1]):
        found.setdefault(word, number)
    return found


def _guesses(words: list[str]) -> list[dict[str, str]]:
    if len(words) > 1 and all(map(_INTEGER.fullmatch, words)):
        middle = (min(map(int, words)) + max(map(int, words))) / 2
        return [
            {
                word: POLARITIES[(int(word) >= middle) + (int(word) > middle)]
                for word in sorted(words, key=int)
            }
        ]
    likely = {word: own for word in words if (own := likely_polarity(word) or polarity_of(word))}
    others = [word for word in words if word not in likely]
    free = [each for each in ("positive", "negative", "neutral") if each not in likely.values()]
    free = free[:2] if len(others) == 2 else free or [MIXED]
    return [likely | dict(zip(others, order, strict=True)) for order in permutations(free, len(others))]


def judge_by_names(table: Table, found: Sentences, options: ReadOptions, known: Collection[str] = ()) -> None:
    """Parts polarities from the names of classes. Other files have the classes `known`."""
    distinct = {
        id(own): (own, number) for own, number in zip(found.labels[::-1], found.numbers[::-1], strict=True)
    }
    labels = [(name, number) for own, number in distinct.values() for name in own]
    names = _first_rows(
        (name, number) for name, number in labels if not (isinstance(name, Judged) or name in known)
    )
    judged = {folded(name) for name, _ in labels if isinstance(name, Judged)}
    tagged, bare = dict[str, Tagged](), dict[str, str]()
    if options.polarity_values != "none":
        stated = stated_polarities(options.polarity_values)
        tagged = _tagged(names, judged | set(map(folded, known)), stated)
        bare = _bare(
            names, tagged, [own for own, _ in distinct.values()], stated, has_others=bool(judged or tagged)
        )
    words = {name: each.word for name, each in tagged.items()} | bare
    meanings = {"": ""} | interpreted(
        table,
        _first_rows((word, names[name]) for name, word in words.items() if word),
        options,
        Answer({"polarity_values": "none"}, "it belongs to the name of the class"),
    )
    written = _first_rows((name.polarity, number) for name, number in labels if isinstance(name, Judged))
    if not options.no_polarity:
        meanings |= interpreted(
            table, written, options, Answer({"no_polarity": True}, "only the aspects matter")
        )

    for own, number in distinct.values() if judged or tagged.keys() - bare.keys() else ():
        if own and bare.keys() >= set(own):
            raise table.error(number, f"{quoted(own[0])} lacks its aspect; write it as food#positive")

    def parted(row: Labels) -> Labels:
        aspects = [name for name in row if name not in bare]
        beside = [bare[name] for name in row if name in bare]
        if len(beside) != len(aspects) or not all(name in bare for name in row[1::2]):
            beside = [beside[0] if len(set(beside)) == 1 else ""] * len(aspects)
        own = (
            tagged[name][:2] if name in tagged else (str(name), getattr(name, "polarity", word))
            for name, word in zip(aspects, beside, strict=True)
        )
        return tuple(Judged.of(name, meanings[word]) if meanings.get(word) else name for name, word in own)

    if words or written:
        rows = {key: parted(own) for key, (own, _) in distinct.items()}
        found.labels = [rows[id(own)] for own in found.labels]
    if words and found.unknown:
        found.unknown = [tuple(map(str, parted(own))) for own in found.unknown]


def _tagged(names: Collection[str], aspects: set[str], stated: Mapping[str, str]) -> dict[str, Tagged]:
    """The names that are an aspect and a polarity. `aspects` are folded, and certain."""
    ways = {name: ways_to_split(name) for name in names}
    has_scale = any(each.word == "-1" for own in ways.values() for each in own)

    def is_polar(word: str) -> bool:
        return word in stated or (has_scale and word in _SCALE) or bool(likely_polarity(word))

    polar = {name: each for name, own in ways.items() for each in own[::-1] if is_polar(each.word)}
    is_pattern = _twins(polar) > 1 or (
        2 * len(polar) > len(names) and len({own[0] for own in polar.values()}) > 1
    )
    found = {
        name: own for name, own in polar.items() if is_pattern or own.is_marked or folded(own[0]) in aspects
    }
    # Whatever the words: nearly every class comes with the same few endings.
    endings = {name: own[0] for name, own in ways.items() if own}
    words = {each.word for each in endings.values()}
    is_scale = all(each.is_marked and _INTEGER.fullmatch(each.word) for each in endings.values())
    is_full = _twins(endings) == len({folded(each.aspect) for each in endings.values() if each.is_marked})
    most_words, fewest_twins = _MOST_VALUES if is_scale else len(POLARITIES), 2 if is_scale or is_full else 3
    if 5 * len(endings) >= 4 * len(names) and len(words) <= most_words and _twins(endings) >= fewest_twins:
        found = endings | found
    # What follows an aspect that has polarities elsewhere is one too, or a slip.
    aspects = aspects | {folded(each.aspect) for each in found.values()}
    slips = {name: own for name, own in endings.items() if own.is_marked and folded(own.aspect) in aspects}
    return {name: own for name, own in slips.items() if folded(name) not in aspects} | found


def _twins(tagged: Mapping[str, Tagged]) -> int:
    """How many aspects come with several words."""
    words = defaultdict[str, set[str]](set)
    for aspect, word, _ in tagged.values():
        words[folded(aspect)].add(word)
    return sum(len(own) > 1 for own in words.values())


def _bare(
    names: Collection[str],
    tagged: Mapping[str, Tagged],
    rows: list[Labels],
    stated: Mapping[str, str],
    *,
    has_others: bool,
) -> dict[str, str]:
    """Labels that are a polarity alone, and judge the others of their row, as in `food; positive`."""
    words = {name: own.word for name, own in tagged.items() if POLARITY.matches([own.aspect])}
    words |= {name: plain_word(name) for name in names if name not in tagged and not name.isdecimal()}
    meanings = {
        name: own for name, word in words.items() if (own := stated.get(word) or likely_polarity(word))
    }
    is_beside = any(0 < sum(name in meanings for name in row) < len(row) for row in rows)
    signs = _SIGNS.intersection(meanings.values())
    is_slip = has_others and signs and any(map(is_polarity, meanings))
    is_habit = signs == _SIGNS and (is_beside or has_others)
    return {name: words[name] for name in meanings} if is_slip or is_habit else {}


def judge_by_column(table: Table, found: Sentences, options: ReadOptions) -> None:
    """A row's polarity holds for its labels; several go with them in order. A label's own polarity stays."""
    stated = options.polarity_column
    columns = table.positions(POLARITY.stating(stated)) if stated else _unused_columns(table, found, options)
    if not columns:
        return
    names = found.polarity_columns = [table.columns[at] for at in columns]
    references = ",".join(map(table.reference, columns))
    left_out = ",".join(filter(None, [options.ignore_columns, references]))
    otherwise = [] if stated else [Answer({"ignore_columns": left_out}, "it says nothing of the aspects")]
    nothing = NOT_MENTIONED | stated_absences(options.absent if options.answer_column else None)
    cells = {number: [word for cell in own for word in _words(cell)] for number, own in table.rows(columns)}
    labelled = [(at, number) for at, number in enumerate(found.numbers) if found.labels[at]]
    rows = _first_rows(
        (word, number) for _, number in labelled for word in cells[number] if word not in nothing
    )
    if not stated and any(own.is_marked for word in rows for own in ways_to_split(word)):
        otherwise.insert(0, Answer({"labels_column": references}, "it has the aspects too"))
    meanings = interpreted(table, rows, options, *otherwise)
    for at, number in labelled:
        labels, words = found.labels[at], cells[number]
        if len(filled := [word for word in words if word]) == len(labels):
            words = filled
        if len(words) == 1 and (stated or words[0] in nothing):
            words = words * len(labels)
        if len(words) < len(labels) or any(word not in nothing for word in words[len(labels) :]):
            raise table.error(
                number,
                f"{some(map(quoted, names))} does not give one polarity for each of the row's labels",
                Answer({"polarity_column": references}, "one polarity holds for all labels of its row"),
                *otherwise,
            )
        found.labels[at] = tuple(
            name if word in nothing or isinstance(name, Judged) else Judged.of(name, meanings[word])
            for name, word in zip(labels, words, strict=False)
        )


def _words(cell: object) -> list[str]:
    listed = parsed(cell)
    parts = listed if isinstance(listed, list | tuple) else re.split("[;,|\n]", plain_word(cell))
    return list(map(plain_word, parts)) or [""]


def _unused_columns(table: Table, found: Sentences, options: ReadOptions) -> list[int]:
    """Those that hold polarities, where the labels have none."""
    if options.no_polarity or any(Judged in map(type, own) for own in found.labels):
        return []
    used, stated = {"", found.text_column, *found.label_columns}, stated_polarities(options.polarity_values)
    of_a_model = added_columns(table) if is_predicted(table) else []
    others = [at for at, name in enumerate(table.columns) if name not in used and at not in of_a_model]
    named, fitting = POLARITY.matches(table.columns), []
    for at, values in zip(others, table.values(others), strict=True):
        uses = Counter(
            word for cell in values.elements() for word in _words(cell) if word not in NOT_MENTIONED
        )
        polar = sum(count for word, count in uses.items() if word in stated or likely_polarity(word))
        if at in named:
            is_answer = at in POLARITY.stating(options.answer_column or "").matches(table.columns)
            has_few = 0 < len(uses) <= _MOST_VALUES and not any("." in word for word in uses)
            fits = 2 * polar > uses.total() or (has_few and not is_answer)
        else:
            is_worded = {
                stated.get(word) or likely_polarity(word) for word in uses if not _INTEGER.fullmatch(word)
            }
            fits = 4 * polar > 3 * uses.total() and is_worded >= _SIGNS
            fits |= bool(LABELS.matches([table.columns[at]])) and holds_polarities(values)
        fitting += [at] * (fits and not OF_THE_WHOLE.fullmatch(plain_name(table.columns[at])))
    fitting = [at for at in fitting if at in named] or fitting
    if len(fitting) > 1 and len(fitting) != len(found.label_columns):
        question = table.which(POLARITY, fitting)
        raise Question(question.cause, *question.answers, Answer({"no_polarity": True}))
    return fitting
