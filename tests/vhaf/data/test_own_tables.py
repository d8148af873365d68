"""A first file that needs options stands beside the suggestions that follow it."""

import pytest

from tests.vhaf.data.exported import grid
from tests.vhaf.data.saved import workbook
from tests.vhaf.data.test_corrections import said
from vhaf.data.options import ReadOptions
from vhaf.data.readers import Reader, picked_texts

ONE, TWO = "The café tap drips", "The door sticks"
FIRST = {
    "columns": (f"Satz,Thema\n{ONE},tap\n{TWO},door\n", {"text_column": "Satz", "labels_column": "Thema"}),
    "positions": (f"tap,{ONE}\ndoor,{TWO}\n", {"no_header": True, "text_column": "2", "labels_column": "1"}),
    "header": (f"a,b\nc,d\ntext,labels\n{ONE},tap\n{TWO},door\n", {"header_row": 3}),
    "polarity": (f"text,aspect,how\n{ONE},tap,-1\n{TWO},door,-1\n", {"polarity_column": "how"}),
    "answer": (f"text,label,ok\n{ONE},tap,1\n{ONE},door,0\n{TWO},door,1\n", {"answer_column": "ok"}),
    "ignored": (f"text,category,aspect\n{ONE},flat,tap\n{TWO},flat,door\n", {"ignore_columns": "category"}),
    "absent": (f"text,tap,door\n{ONE},2,0\n{TWO},0,3\n", {"labels_column": "2-", "absent": "0"}),
    "numbers": (f"text,labels\n{ONE},0\n{TWO},1\n", {"class_names": "tap,door"}),
    "separator": (f"text,labels\n{ONE},tap#tap\n{TWO},door\n", {"label_separator": "#"}),
    "no separator": (f"text,labels\n{ONE},tap\n{TWO},door\n", {"label_separator": "none"}),
    "delimiter": (f"text:labels\n{ONE}:tap\n{TWO}:door\n", {"delimiter": ":"}),
    "quotes": (f"text,labels\n{ONE},tap\n{TWO},door\n", {"literal_quotes": True}),
    "blanks": (f"text,labels\n{ONE},tap\n{TWO},door\n", {"blank_rows": "none"}),
    "words": (f"text,labels\n{ONE},tap:mal\n{TWO},door:mal\n", {"polarity_values": "mal=negative"}),
    "cp1252": (f"text,labels\n{ONE},tap\n{TWO},door\n".encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": (f"text,labels\n{ONE},tap\n{TWO},door\n".encode("utf-16"), {"encoding": "utf-16"}),
    "sheet": (
        workbook(old=[["text"]], new=[["text", "labels"], [ONE, "tap"], [TWO, "door"]]),
        {"sheet": "new"},
    ),
}
NEXT = [
    ["id", "What they said", "annotator", "labels", "model_guess", "suggested_because"],
    [1, "A naïve door, a good tap", "", "door#negative; tap#positive", "door", "near the threshold of tap"],
    [2, "We came on a Monday", "", "none", "none", "drawn at random"],
    [3, "Nobody has read this", "", "", "tap", "drawn at random"],
]
ADDED = {NEXT[1][1]: {"door": "negative", "tap": "positive"}, NEXT[2][1]: {}}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("case", FIRST)
def test_the_options_of_a_first_file_leave_its_suggestions_alone(save, case, suffix):
    content, options = FIRST[case]
    first = save("first.xlsx" if case == "sheet" else "first.csv", content)
    later = save(f"a{suffix}", workbook(rows=NEXT) if suffix == ".xlsx" else "\ufeff" + grid(NEXT))
    alone = said([first], **options)
    assert [set(own) for own in alone.values()] == [{"tap"}, {"door"}]
    assert said([later, first], **options) == alone | ADDED


def test_suggestions_that_a_spreadsheet_saved_in_the_other_encoding(save):
    paths = [save("first.csv", FIRST["cp1252"][0]), save("next.csv", grid(NEXT, ";").encode("cp1252"))]
    assert said(paths, encoding="cp1252").items() > ADDED.items()


def test_without_their_reasons_blank_rows_still_wait_and_no_row_tests(save):
    rows = [row[:-1] for row in (*NEXT[:2], NEXT[3])]
    files = Reader().sentences([save("next.csv", grid(rows))])
    assert picked_texts(files) == set(files[0].texts) == {NEXT[1][1]}


def test_cut_down_to_text_and_labels(save):
    content, options = FIRST["columns"]
    paths = [save("first.csv", content), save("next.csv", grid([row[1], row[3]] for row in NEXT))]
    assert said(paths, **options) == said(paths[:1], **options) | ADDED


def test_a_comma_separates_labels_unless_a_known_class_has_one(save):
    for name, cell, meant in ("tap", "tap, door", 2), ("tap, sink", "tap, sink", 1):
        first = save("first.csv", grid([["text", name, "door"], [ONE, 1, 0], [TWO, 0, 1]]))
        later = save("next.csv", grid([["text", "labels", "model_guess"], ["New", cell, "none"]]))
        assert len(said([first, later])["New"]) == meant


def test_the_shared_loop(shared):
    paths = sorted((shared / "data" / "everyday" / "loop").iterdir())
    for options in {}, {"polarity_column": "polarity"}:
        files = Reader(ReadOptions(**options)).sentences(paths)
        assert (len(said(paths, **options)), sum(len(file.polarities) for file in files)) == (15, 18)
