import numpy as np
import pandas as pd
import pytest

import vhaf
from vhaf.errors import InputError
from vhaf.prediction.service import Service

TEXTS = ["the price was so", "my screen is it"]


@pytest.fixture(scope="module")
def service(fitted_model):
    return Service(lambda: vhaf.load(fitted_model), most_texts=3)


@pytest.mark.parametrize(
    "inputs",
    [
        TEXTS,
        {"text": TEXTS},
        np.array(TEXTS),
        pd.DataFrame({"text": TEXTS}),
        [{"text": each} for each in TEXTS],
    ],
    ids=lambda inputs: type(inputs).__name__,
)
def test_every_form_of_input_gives_the_same(service, inputs):
    assert [row["labels"] for row in service.answer(inputs)] == [["cost"], ["display"]]


def test_a_record_as_mlflow_passes_it_is_answered_in_plain_json(service):
    (row,) = service.answer([{"text": np.array(TEXTS[0]), "a": np.array(np.inf), "b": np.array([np.nan, 1])}])
    assert (row["labels"], row["a"], row["b"]) == (["cost"], None, [None, 1])


def test_one_string_is_one_text_and_ids_pass_through(service):
    assert [row["text"] for row in service.answer(TEXTS[0])] == TEXTS[:1]
    rows = service.answer({"id": [7, "b"], "text": TEXTS}, {"threshold": 0, "top": 2})
    assert [(row["id"], len(row["labels"])) for row in rows] == [(7, 2), ("b", 2)]


@pytest.mark.parametrize(
    ("inputs", "params", "message"),
    [
        (TEXTS, {"treshold": 0.5}, "threshold"),
        (TEXTS, {"explain": "yes"}, "true or false"),
        (TEXTS, {"support": {"rows": []}}, "examples"),
        *(
            (TEXTS, {name: value}, name)
            for name in ("threshold", "top", "precision", "recall")
            for value in (np.nan, np.inf)
        ),
        (pd.DataFrame([TEXTS], columns=["text", "text"]), {}, "two columns"),
        (TEXTS * 2, {}, "over the limit of 3"),
        ({"id": [1], "text": TEXTS}, {}, "one length"),
        ({"review": TEXTS}, {}, 'no "text"'),
        ({"text": [{"a": 1}]}, {}, "must be a string"),
    ],
)
def test_a_bad_request_names_its_cause(service, inputs, params, message):
    with pytest.raises(InputError, match=message):
        service.answer(inputs, params)
