import io
import json
import tracemalloc

import pytest

from tests.vhaf.data.saved import parquet, stream_texts, workbook
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_descriptions
from vhaf.errors import InputError

DESCRIPTIONS = {
    "plain.json": '{"food": "what is served"}',
    "grouped.json": '{"intents": {"food": {"description": "what is served", "domain": []}}}',
    "records.json": '[{"name": "food", "description": "what is served"}]',
    "table.csv": "Label;Description\nfood;what is served\nprice;\n",
}


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_descriptions(save, name):
    options = ReadOptions(text_column="of another file", delimiter="|")
    assert read_descriptions(save(name, DESCRIPTIONS[name]), options) == {"food": "what is served"}


def test_two_descriptions_of_a_class_are_refused(save):
    with pytest.raises(InputError, match="row 3: 'a' already has"):
        read_descriptions(save("a.csv", "class,description\na,x\na,y\n"))


STREAMS = {
    "lines.txt": "\ufefftext\r\n\r\na, b\u2028c\r\ntext",
    "no-suffix": "text\n\na, b\u2028c\ntext\n",
    "column.csv": 'text\ntext\n\n"a, b\u2028c"\ntext\n',
    "columns.csv": 'id,comment\n1,text\n2,\n3,"a, b\u2028c"\n4,text\n',
    "lines.jsonl": '{"text": "text"}\n{"text": null}\n{"text": "a, b\u2028c"}\n{"text": "text"}\n',
    "strings.json": json.dumps(["text", "", "a, b\u2028c", "text"]),
    "column.parquet": parquet(text=["text", None, "a, b\u2028c", "text"]),
    "column.xlsx": workbook(data=[["text"], ["text"], [], ["a, b\u2028c"], ["text"]]),
}


@pytest.mark.parametrize("name", STREAMS)
def test_streaming_gives_one_text_a_row(save, name):
    assert list(stream_texts(save(name, STREAMS[name]))) == ["text", "", "a, b\u2028c", "text"]


def test_streaming_standard_input(monkeypatch):
    stdin = io.TextIOWrapper(io.BytesIO("Café\n\nb".encode()), "ascii")
    monkeypatch.setattr("sys.stdin", stdin)
    assert list(stream_texts("-")) == ["Café", "", "b"]
    assert not stdin.closed


@pytest.mark.parametrize(
    ("name", "line"), [("a.csv", "{}"), ("a.jsonl", '{{"text": "{}"}}'), ("a.txt", "{}")]
)
def test_streaming_holds_little_in_memory(save, name, line):
    path = save(name, "\n".join(map(line.format, ["text", *(f"{n:0400}" for n in range(10_000))])))
    tracemalloc.start()
    count = sum(1 for _ in stream_texts(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count >= 10_000
    assert peak < path.stat().st_size / 4
