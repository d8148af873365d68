"""What labelling tools, surveys and research sets write. Every file here means the same four rows."""

import json
from collections import Counter

import pytest

from tests.vhaf.data.exported import (
    NAMES,
    ROWS,
    VECTORS,
    annotation,
    each,
    grid,
    ids,
    lines,
    polarities,
    task,
)
from tests.vhaf.data.saved import stream_texts, workbook
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_labelled
from vhaf.errors import InputError

NEW = "Nobody has seen this"


def choices(labels):
    return json.dumps({"choices": labels}) if len(labels) > 1 else "".join(labels)


def flat_argilla(text, labels):
    answers = {"q.responses": [labels, ["bar"]], "q.responses.status": ["submitted", "discarded"]}
    return {"text": text, **answers, "q.responses.users": ["a", "b"], "q.suggestion": ["bar"]}


OPTIONS = [{"id": number, "text": name} for number, name in enumerate(NAMES)]
PAIRS = [(text, name, name in labels) for text, labels in ROWS for name in NAMES]
UNASKED = {
    "studio.json": json.dumps(
        [
            *each(lambda t, own: task(t, annotation(own), annotation(["bar"], 2, was_cancelled=True))),
            task(NEW),
        ]
    ),
    "studio-truth.json": json.dumps(
        each(
            lambda t, own: task(
                t, annotation(own, ground_truth=True), *(annotation(["bar"], n) for n in (2, 3))
            )
        )
    ),
    "studio-spans.json": json.dumps(each(lambda t, own: task(t, annotation(own, kind="labels")))),
    "studio-storage.jsonl": lines(each(lambda t, own: annotation(own) | {"task": {"data": {"text": t}}})),
    "studio.csv": grid(
        [
            ["annotation_id", "annotator", "about", "id", "lead_time", "text"],
            *each(lambda t, own: [5, 1, choices(own), 1, 2.5, t]),
            ["", "", "", 9, "", NEW],
        ]
    ),
    "studio-taxonomy.csv": grid(
        [["text", "taxonomy"], *each(lambda t, own: [t, json.dumps([{"taxonomy": [[n] for n in own]}])])]
    ),
    "prodigy-binary.jsonl": lines(
        [
            *({"text": t, "label": n, "answer": "accept" if has else "reject"} for t, n, has in PAIRS),
            {"text": NEW, "label": "food", "answer": "ignore"},
        ]
    ),
    "prodigy-choice.jsonl": lines(
        [
            *each(lambda t, own: {"text": t, "options": OPTIONS, "accept": ids(own), "answer": "accept"}),
            {"text": NEW, "options": OPTIONS, "accept": [0], "answer": "ignore"},
        ]
    ),
    "prodigy-spans.jsonl": lines(
        each(lambda t, own: {"text": t, "spans": [{"start": 0, "label": n} for n in own], "answer": "accept"})
    ),
    "argilla.jsonl": lines(
        [
            *each(
                lambda t, own: {
                    "fields": {"text": t},
                    "responses": {"q": [{"value": own}], "stars": [{"value": 2}]},
                }
            ),
            {"fields": {"text": NEW}, "responses": {}, "suggestions": {"q": {"value": ["food"]}}},
        ]
    ),
    "argilla-1.jsonl": lines(
        each(lambda t, own: {"fields": {"text": t}, "responses": [{"values": {"q": {"value": own}}}]})
    ),
    "argilla-flat.jsonl": lines(each(flat_argilla)),
    "argilla-flat.csv": grid([flat_argilla("", []), *(row.values() for row in each(flat_argilla))]),
    "argilla-hub.jsonl": lines(
        each(lambda t, own: {"text": t, "q": [{"value": own}], "q-suggestion": ["bar"]})
    ),
    "doccano-spans.jsonl": lines(each(lambda t, own: {"text": t, "label": [[0, 4, name] for name in own]})),
    "scores.jsonl": lines(
        each(lambda t, own: {"text": t, "labels": [{"label": n, "score": int(n in own)} for n in NAMES]})
    ),
    "soft.jsonl": lines(
        each(lambda t, own: {"text": t, "cats": {n: 0.9 if n in own else 0.1 for n in NAMES}})
    ),
    "judged.jsonl": lines(
        each(lambda t, own: {"text": t, "aspects": {n: "negative" if n in own else "none" for n in NAMES}})
    ),
    "fasttext.train": "\n".join(each(lambda t, own: " ".join([*(f"__label__{n}" for n in own), t]))),
    "apostrophes.txt": "\n".join(
        each(
            lambda t, own: f"{t}####[" + ", ".join(f"['Ray 's, Al's', '{n}', 'positive']" for n in own) + "]"
        )
    ),
    "quadruples.txt": "\n".join(each(lambda t, own: f"{t}####{[('it', n, 'neutral', 'so') for n in own]}")),
    "polarity.csv": polarities("neutral", ""),
    "codes.csv": grid([["Verbatim", "Code 1", "Code 2"], *each(lambda t, own: [t, *own])]),
}


@pytest.mark.parametrize("name", UNASKED)
def test_an_export_is_read_with_no_flag(save, name):
    assert read_labelled(save(name, UNASKED[name])) == ROWS


QUALTRICS = [["ResponseId", "Q1", "T"], ["Response ID", "And?", "Topics"], ['{"ImportId":"a"}'] * 3]
MOOD = annotation(["sad"], control="mood")["result"]
ASKED = {
    "polarity.csv": (polarities("pos", "neut"), "--absent neut", {"absent": "neut"}),
    "polarity-numbers.csv": (polarities(-1, 0), "--absent 0", {"absent": "0"}),
    "vectors.jsonl": (VECTORS, "--class-names", {"class_names": "food,price,wifi"}),
    "vectors.csv": (
        grid([["text", "labels"], *each(lambda t, own: [t, " ".join(str(int(n in own)) for n in NAMES)])]),
        "--class-names",
        {"class_names": "food,price,wifi"},
    ),
    "prodigy-ids.jsonl": (
        lines(each(lambda t, own: {"text": t, "accept": ids(own), "answer": "accept"})),
        "--class-names",
        {"class_names": "food,price,wifi"},
    ),
    "pairs.csv": (
        grid([["text", "label", "value"], *([t, n, int(has)] for t, n, has in PAIRS)]),
        "--answer-column value",
        {"answer_column": "value"},
    ),
    "two-controls.json": (
        json.dumps(each(lambda t, own: task(t, {"result": annotation(own)["result"] + MOOD}))),
        "'about', 'mood'.*--labels-column",
        {"labels_column": "about"},
    ),
    "unknown-tool.jsonl": (
        lines(
            each(
                lambda t, own: {
                    "doc": {"body": t},
                    "work": [{"tag": {"id": n}, "accepted": n in own} for n in NAMES],
                }
            )
        ),
        "--text-column",
        {"text_column": "doc.body", "labels_column": "work[].tag.id"},
    ),
    "ragged.tsv": (grid(each(lambda t, own: [t, *own]), "\t"), "--no-header", {"no_header": True}),
    "ragged-header.tsv": (
        grid([["text", "labels"], *each(lambda t, own: [t, *own])], "\t"),
        "--labels-column 2-",
        {"labels_column": "2-"},
    ),
    "acos.tsv": (
        grid(each(lambda t, own: [t, *(f"0,1 {n} 2 -1,-1" for n in own)]), "\t"),
        "--no-header",
        {"no_header": True},
    ),
    "bare.xlsx": (
        workbook(data=each(lambda t, own: [7, ";".join(own), t])),
        "--no-header",
        {"no_header": True, "labels_column": "2"},
    ),
    "qualtrics.csv": (
        grid([*QUALTRICS, *each(lambda t, own: ["R", t, ",".join(own)])]),
        "--text-column",
        {"text_column": "Q1", "labels_column": "T"},
    ),
    "qualtrics.xlsx": (
        workbook(data=[*QUALTRICS[:2], *each(lambda t, own: ["R", t, ",".join(own)])]),
        "--text-column",
        {"text_column": "2", "labels_column": "3"},
    ),
}


@pytest.mark.parametrize("name", ASKED)
def test_a_flag_settles_what_the_message_asks(save, name):
    content, message, options = ASKED[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_labelled(save(name, content))
    assert read_labelled(save(name, content), ReadOptions(**options)) == ROWS


def test_a_taxonomy_keeps_its_path(save):
    path = save("a.json", json.dumps([task("x", annotation([["food", "taste"], ["wifi"]], kind="taxonomy"))]))
    assert read_labelled(path) == [("x", ["food/taste", "wifi"])]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (json.dumps([task(NEW), task("x")]), {}, "no row has been labelled"),
        (UNASKED["studio.json"], {"text_column": "data.absent"}, "check the path"),
        (UNASKED["studio.json"], {"ignore_columns": "absent"}, "--ignore-columns"),
    ],
)
def test_what_cannot_be_read_is_named_once(save, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read_labelled(save("a.json", content), ReadOptions(**options))
    assert str(caught.value).count("a.json") == 1


def test_the_texts_of_an_export_can_be_labelled(save):
    texts = [text for text, _ in ROWS]
    assert list(stream_texts(save("a.json", UNASKED["studio.json"]))) == [*texts, NEW]
    assert (
        list(stream_texts(save("a.csv", ASKED["qualtrics.csv"][0]), ReadOptions(text_column="Q1"))) == texts
    )


SETTLED = {
    "doccano.csv": {"label_separator": "#"},
    "polarity-columns.csv": {"absent": "neut"},
    "survey-two-headers.csv": {"text_column": "Q5", "labels_column": "Q5_topics"},
}


def test_the_shared_exports_give_their_answer(shared):
    paths = [path for path in (shared / "data" / "exports").iterdir() if path.suffix != ".md"]
    assert len(paths) >= 12
    for path in paths:
        rows = read_labelled(path, ReadOptions(**SETTLED.get(path.name, {})))
        counts = Counter(name.partition(",")[0] for _, labels in rows for name in labels)
        assert (counts, len(rows) <= 6) == ({"brakes": 2, "delivery": 3, "saddle": 2}, True), path.name
