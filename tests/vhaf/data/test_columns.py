"""What a column holds must fit its role."""

import pytest

from tests.vhaf.data.exported import grid
from tests.vhaf.data.saved import parquet, stream_texts
from tests.vhaf.data.test_questions import TEXTS, offered
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_labelled
from vhaf.errors import InputError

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


def test_a_survey_in_which_most_say_no_is_text(save):
    answers = [*TEXTS, *["no", "-", "10"] * 30]
    assert list(stream_texts(save("a.csv", table(id=range(94), comment=answers)))) == answers
