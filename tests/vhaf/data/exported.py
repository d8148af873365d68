"""Four labelled rows, and the pieces from which tests write them as other programs do."""

import csv
import io
import json

NAMES = ["food", "price", "wifi"]
ROWS = [
    ("Good, hot and cheap", ["food", "price"]),
    ("No signal upstairs", ["wifi"]),
    ("Far too dear", ["price"]),
    ("We came, we left", []),
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def grid(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def each(make):
    return [make(text, labels) for text, labels in ROWS]


def ids(labels):
    return [NAMES.index(name) for name in labels]


def annotation(labels, person=1, kind="choices", control="about", **more):
    results = [{"from_name": control, "type": kind, "value": {kind: labels}}] * bool(labels)
    rating = {"from_name": "stars", "type": "rating", "value": {"rating": 3}}
    return {"completed_by": person, "was_cancelled": False, "result": [*results, rating]} | more


def task(text, *annotations):
    return {"data": {"note": text, "n": 1}, "annotations": annotations, "predictions": [annotation(["bar"])]}


def polarities(present, absent):
    return grid(
        [["review", *NAMES], *each(lambda t, own: [t, *(present if n in own else absent for n in NAMES)])]
    )


VECTORS = lines(each(lambda t, own: {"text": t, "labels": [int(name in own) for name in NAMES]}))
