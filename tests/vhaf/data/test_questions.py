"""Files with several readings. Every flag that a message offers works when it is pasted."""

import re
import shlex
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.vhaf.data import test_exports, test_readers
from tests.vhaf.data.exported import grid, lines
from tests.vhaf.data.saved import stream_texts, workbook
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_labelled
from vhaf.errors import InputError


def offered(message):
    """Each answer as a shell would take it from the message."""
    _, has_offer, offer = str(message).partition("; pass ")
    answers, is_new = [], True
    words = iter(shlex.split(offer) if has_offer else [])
    for word in words:
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            answers += [{}] * is_new
            is_switch = name.endswith(("no-header", "literal-quotes", "no-polarity"))
            answers[-1][name.replace("-", "_")] = is_switch or (value if has_value else next(words))
        is_new = word == "or"
    return answers


def readings(path, **stated):
    """The file's one reading, or that of each answer which is offered for it."""
    try:
        return [read_labelled(path, ReadOptions(**stated))]
    except InputError as error:
        return [read_labelled(path, ReadOptions(**stated | answer)) for answer in offered(error)]


def counts(rows):
    return len(rows), dict(Counter(name for _, labels in rows for name in labels))


ASKED = {f"a-{name}": case[0] for name, case in test_exports.ASKED.items() if "class_names" not in case[2]}
ASKED |= {f"b-{name}": case[0] for name, case in test_readers.SETTLED.items() if "gbk" not in name}
del ASKED["a-unknown-tool.jsonl"]  # a nested path cannot be guessed


@pytest.mark.parametrize("name", ASKED)
def test_one_of_the_offered_answers_is_the_right_one(save, name):
    assert {"a": test_exports.ROWS, "b": test_readers.ROWS}[name[0]] in readings(save(name, ASKED[name]))


TEXTS = [
    "The tap drips all night.",
    "A draught comes under the door.",
    "It drips, and it is cold.",
    "So cold.",
]
CODES = ["Water, gas: Taps", "Water, gas: Boiler", "Doors"]
GRID = [(0, "tap", 2), (0, "door", -3), (1, "tap", -3), (1, "door", 1), (2, "tap", -1), (2, "door", -3)]
RIGHT = 4, {"tap": 2, "door": 2}
CASES = {
    "braces.csv": (
        grid(
            zip(
                ["text", *TEXTS],
                ["label", "{tap#Negative};", "{door#Neutral}", "{tap#Positive};{door};", ""],
                strict=True,
            )
        ),
        RIGHT,
    ),
    "pairs-in-braces.csv": (
        grid(
            zip(
                ["text", *TEXTS],
                ["label", "{tap, negative}", "door#pos", "{tap, neutral}, {door, positive}", ""],
                strict=True,
            )
        ),
        RIGHT,
    ),
    "commas-in-names.csv": (
        grid(
            zip(
                ["text", *TEXTS],
                ["Codes", CODES[0], CODES[2], ", ".join(CODES), ", ".join(CODES[:0:-1])],
                strict=True,
            )
        ),
        (4, {CODES[0]: 2, CODES[1]: 2, CODES[2]: 3}),
    ),
    "memos.xlsx": (
        workbook(
            a=[
                ["Comment", "Code", "Passage"],
                *zip(["ask", None, "again", None], ["tap", "door"] * 2, TEXTS, strict=True),
            ]
        ),
        RIGHT,
    ),
    "every-pair.jsonl": (
        lines({"text": TEXTS[at], "aspect": name, "grade": grade} for at, name, grade in GRID),
        (3, {"tap": 2, "door": 1}),
    ),
    "some-pairs.csv": (
        grid(
            [
                ["text", "aspect", "polarity"],
                *([TEXTS[at], name, "none" if grade == -3 else "negative"] for at, name, grade in GRID[:5]),
            ]
        ),
        (3, {"tap": 2, "door": 1}),
    ),
    "codes.csv": (
        grid([["text", "tap", "door"], *zip(TEXTS, [1, 0, 2, 0], [0, 3, 1, 0], strict=True)]),
        RIGHT,
    ),
    "one-name-thrice.csv": (
        grid(
            [
                ["Summary", "Labels", "Labels"],
                *zip(TEXTS, ["tap", "door", "tap", ""], ["", "", "door", ""], strict=True),
            ]
        ),
        RIGHT,
    ),
    "excerpts.csv": (
        grid(
            [
                ["text", "tap", "door"],
                *zip(TEXTS, ["drips all", "", "It drips", ""], ["", "draught", "cold", ""], strict=True),
            ]
        ),
        RIGHT,
    ),
    "title-as-wide.csv": (
        grid(
            [["Exported by", "Kim"], ["Remark", "Theme"], *zip(TEXTS, ["tap", "door"] * 2, strict=True)]
        ).replace("Remark", "Review"),
        RIGHT,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_file_is_read_rightly_or_a_right_answer_is_offered(save, name):
    content, expected = CASES[name]
    assert expected in list(map(counts, readings(save(name, content))))


SHARED = {
    "aspect-with-polarity.csv": ({}, 7, {"SADDLE": 3, "BRAKES": 3, "GEARS": 3}),
    "commas-in-code-names.csv": (
        {"text_column": "Text Content"},
        6,
        dict.fromkeys(["A. Heat, Light & Air: Lamps", "A. Heat, Light & Air: Temperature"], 2)
        | dict.fromkeys(["B. Furniture: Desks", "B. Furniture: Chairs"], 2),
    ),
    "maxqda-comment.xlsx": ({}, 4, {"Parking": 2, "Waiting": 2}),
    "long-with-absent-code.jsonl": ({}, 3, {"waterproofing": 1, "weight": 2, "zips": 1}),
    "polarity-codes-0123.csv": ({"absent": "0"}, 8, {"ROOM": 4, "STAFF": 3, "POOL": 3}),
    "repeated-labels-header.csv": ({"text_column": "Summary"}, 4, {"login": 2, "speed": 2, "mobile": 2}),
    "excerpt-per-code-column.csv": ({"labels_column": "3-"}, 5, {"Cost": 2, "Distance": 3, "Friends": 2}),
}


@pytest.mark.parametrize("name", SHARED)
def test_the_shared_ordinary_files_give_their_answer_with_their_flags_or_none(shared, name):
    stated, *expected = SHARED[name]
    for options in stated, {}:
        assert tuple(expected) in list(map(counts, readings(shared / "data" / "ordinary" / name, **options)))


def test_a_question_that_no_answer_settles_names_the_next_obstacle(save):
    with pytest.raises(InputError, match=r"no text column.*Besides.*row 3: cannot read") as caught:
        read_labelled(save("a.csv", "Satz,labels,id\nWar gut so,a,1\nWar nichts,\"['a', 'b\",2\n"))
    assert not offered(caught.value)


NAMES = [
    "text",
    "Review",
    "Comment",
    "labels",
    "Topic",
    "Code 1",
    "score",
    "sentiment",
    "it's",
    "-x",
    "a, b",
    "2",
    "",
    "Satz",
]
COLUMNS = [
    [*TEXTS, "text", "review", ""],
    TEXTS[:2],
    ["tap", "door", "tap;door", ""],
    ["tap", "door", "tap, door", "a, b", "tap#door", "tap\ndoor"],
    ["0", "1"],
    ["0", "1", "2", "-3"],
    ["pos", "neg", "neut", ""],
    ["yes", "no", "maybe"],
    ["tap:pos", "tap:neg", "door#1", "door#-1", "door#postive", "none; tap", "skip", "-"],
    ["positif", "negatif", "?"],
]


@st.composite
def tables(draw):
    width, length = draw(st.integers(2, 4)), draw(st.integers(2, 7))
    kinds = [COLUMNS[0], *(draw(st.sampled_from(COLUMNS)) for _ in range(width - 1))]
    rows = [[draw(st.sampled_from(kind)) for kind in kinds] for _ in range(length)]
    return [[draw(st.sampled_from(NAMES)) for _ in kinds], *rows]


QUICK = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), database=None)
STATED = [
    {},
    {},
    {"text_column": "typo"},
    {"labels_column": "2-"},
    {"absent": "9"},
    {"ignore_columns": "typo"},
]


@settings(QUICK, max_examples=300)
@given(tables(), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-16"]), st.sampled_from(STATED))
def test_whatever_is_offered_works_when_pasted(save, rows, delimiter, encoding, stated):
    path = save("a.csv", grid(rows, delimiter).encode(encoding))
    try:
        read_labelled(path, ReadOptions(**stated))
    except InputError as error:
        assert str(error).isprintable()
        cause = re.sub(r"--class-names|name (it|one) with --\S+|--polarity-values VALUE", "", str(error))
        assert "--" not in cause.partition("; pass ")[0]  # those flags take the user's own words
        for answer in offered(error):
            assert read_labelled(path, ReadOptions(**stated | answer))


@settings(QUICK, max_examples=200)
@given(
    st.lists(st.sampled_from(["text", "review", "Comment", "email", ""]), min_size=1, max_size=6),
    st.sampled_from([["id", "Remarks", "via"], ["", "Remarks", "via"], ["id", "Remarks", ""]]),
    st.sampled_from([[], [["Survey of May"]], [["Survey of May"], []]]),
    st.sampled_from(["{}", "r{}"]),
)
def test_a_cell_with_a_columns_usual_name_never_makes_rows_vanish(save, cells, header, title, key):
    if not header[-1] and key != "{}":
        header = ["id", "Remarks", "via"]  # without a number or a name above it, such a row is a header
    rows = [[key.format(at), f"Remark number {at} is here", cell] for at, cell in enumerate(cells)]
    path = save("a.csv", grid([*title, header, *rows]))
    with pytest.raises(InputError, match="--text-column Remarks") as caught:
        stream_texts(path)
    assert list(stream_texts(path, ReadOptions(**offered(caught.value)[0]))) == [row[1] for row in rows]


def test_a_sentence_with_such_a_word_between_commas_is_no_header(save):
    path = save("a.csv", "id;Remarks\na;Fine by me\nb;I tried mail, text, and phone\nc;Too slow\n")
    assert len(list(stream_texts(path, ReadOptions(text_column="Remarks")))) == 3
    with pytest.raises(InputError, match="--text-column Remarks"):
        stream_texts(path)


def test_a_stated_option_is_obeyed_or_refused(save):
    path = save("a.csv", "text,labels\nCafé,a\nTea,none\n")
    assert read_labelled(path, ReadOptions(encoding="cp1252"))[0][0] == "CafÃ©"
    assert read_labelled(path, ReadOptions(absent="none"))[1] == ("Tea", [])
    for stated in {"text_column": "txet"}, {"no_header": True}, {"ignore_columns": "id"}, {"delimiter": ";"}:
        with pytest.raises(InputError):
            read_labelled(path, ReadOptions(**stated))
        assert read_labelled(path) in readings(path, **stated)


def test_half_an_emoji_stops_no_file(save):
    path = save("a.jsonl", '{"text": "a \\ud83d"}\n{"text": "\\ud83d\\ude00 \\\\ud83d \\uDE00"}\n')
    assert list(stream_texts(path)) == ["a \ufffd", "😀 \\ud83d \ufffd"]
