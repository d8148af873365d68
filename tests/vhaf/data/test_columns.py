"""What a column holds must fit its role."""

import pandas as pd
import pytest

from tests.vhaf.data.exported import grid
from tests.vhaf.data.saved import parquet, stream_texts
from tests.vhaf.data.test_questions import TEXTS, offered
from tuning.commands.reading import with_read_flags
from vhaf.data.options import ReadOptions
from vhaf.data.readers import Reader, read_labelled
from vhaf.errors import InputError
from vhaf.prediction.text import text_column

NO_TEXT = {
    "flags": [1, 0, 1, 1],
    "words-for-flags": ["Yes", "No", "TRUE", "no"],
    "scores": [4.5, 3.0, 1.25, 2.0],
    "dates": ["13-Jan-26", "2026-02-01", "3 Mar 2026", "2026-02-01T10:00Z"],
}
CLASSES = ["tap", "door", "tap", "door"]


def table(**columns):
    return grid([columns, *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize("kind", NO_TEXT)
@pytest.mark.parametrize("name", ["feedback", "text"])
def test_a_usual_name_does_not_make_a_column_the_text(save, name, kind):
    columns = {"model": ["City"] * 4, name: NO_TEXT[kind], "tenant_says": TEXTS, "labels": CLASSES}
    for path in save("a.csv", table(**columns)), save("a.parquet", parquet(**columns)):
        assert list(stream_texts(path)) == [text for text, _ in read_labelled(path)] == TEXTS
        with pytest.raises(InputError, match="cannot be the text") as caught:
            stream_texts(path, ReadOptions(text_column=name))
        assert offered(caught.value) == [{"text_column": "tenant_says"}]


def test_of_two_usual_names_the_one_with_text_is_taken(save):
    assert list(stream_texts(save("a.csv", table(feedback=[1, 0, 1, 1], review=TEXTS)))) == TEXTS


@pytest.mark.parametrize(
    "columns",
    [
        {"comment": [""] * 4, "tenant_says": TEXTS},
        {"feedback": [1, 0, 1, 1], "tenant_says": TEXTS, "we_said": TEXTS[::-1]},
        {"feedback": [1, 0, 1, 1], "tenant_says": ["Ann Lee", "Bo", "Cy", "Di"]},
    ],
)
def test_where_the_text_is_in_doubt_it_asks(save, columns):
    with pytest.raises(InputError, match="cannot be the text; pass --text-column tenant_says"):
        stream_texts(save("a.csv", table(**columns)))


def test_a_data_frame_is_held_to_the_same_rule():
    assert list(text_column(pd.DataFrame({"feedback": [1, 0, 1, 1], "review": TEXTS}))) == TEXTS
    with pytest.raises(InputError, match="cannot tell"):
        text_column(pd.DataFrame({"feedback": [1, 0, 1, 1], "tenant_says": TEXTS}))


def test_a_survey_in_which_most_say_no_is_text(save):
    answers = [*TEXTS, *["no", "-", "10"] * 30]
    assert list(stream_texts(save("a.csv", table(id=range(94), comment=answers)))) == answers


CIRCUMSTANCES = {
    "ID": ["r-1", "r-2", "r-3", "r-4"],
    "visited": ["2026-01-02", "2026-01-02", "3/1/2026", "3/1/2026"],
    "branch": ["Leeds", "York"] * 2,
    "storeName": ["North", "South"] * 2,
    "stars": [1, 5, 5, 1],
    "verified": [1, 0, 0, 1],
    "mood": ["positive", "negative"] * 2,
}


def test_no_advice_names_a_column_that_cannot_be_the_labels(save):
    with pytest.raises(InputError, match="no labels column") as caught:
        read_labelled(save("a.csv", table(text=TEXTS, **CIRCUMSTANCES)))
    assert offered(caught.value) == []
    with pytest.raises(InputError) as caught:
        read_labelled(save("a.csv", table(text=TEXTS, **CIRCUMSTANCES, Thema=CLASSES)))
    assert offered(caught.value) == [{"labels_column": "Thema"}]


@pytest.mark.parametrize(
    "other",
    [
        {"label": ["positive", "negative"] * 2},
        {"class": CIRCUMSTANCES["visited"]},
        {
            "topic": [
                f"Why the {name} in flat {at} has still not been seen to" for at, name in enumerate(CLASSES)
            ]
        },
    ],
)
def test_a_usual_name_does_not_make_a_column_the_labels(save, other):
    right = [(text, [name]) for text, name in zip(TEXTS, CLASSES, strict=True)]
    assert read_labelled(save("a.csv", table(text=TEXTS, aspect=CLASSES, **other))) == right
    with pytest.raises(InputError, match="and no aspects"):
        read_labelled(save("a.csv", table(text=TEXTS, **other)))


def test_a_first_row_of_data_is_not_offered_as_names(save):
    rows = [
        [f"r-{at}", text, "true", name] for at, (text, name) in enumerate(zip(TEXTS, CLASSES, strict=True))
    ]
    with pytest.raises(InputError) as caught:
        read_labelled(save("a.tsv", grid(rows, "\t")))
    assert offered(caught.value) == [{"no_header": True, "labels_column": "4"}]


def test_commands_say_once_which_columns_they_took(save, capsys):
    paths = [
        save(name, table(review=TEXTS, Theme=CLASSES, mood=CIRCUMSTANCES["mood"]))
        for name in ("a.csv", "b.csv")
    ]

    @with_read_flags
    def command(*, read):
        Reader().sentences(paths)
        with pytest.raises(InputError, match="--labels-column"):  # the readings that it only tries stay quiet
            read_labelled(save("c.csv", table(text=TEXTS, Thema=CLASSES)))

    command()
    said = "a.csv: took the text from 'review', the labels from 'Theme', the polarities from 'mood'.\n"
    assert capsys.readouterr() == ("", said)
