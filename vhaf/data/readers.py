"""Reads one file of labelled sentences: FewAsp's JSON, or JSON Lines with `text` and `labels`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from vhaf.data.corpus import Corpus, Row
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.errors import InputError

SUFFIXES = (".json", ".jsonl")
_FEWASP = TypeAdapter(dict[str, list[tuple[list[str], list[str]]]])
_SENTENCE = TypeAdapter(tuple[str, list[str]])


def read_corpus(path: Path) -> Corpus:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: cannot read this kind of file; give {' or '.join(SUFFIXES)}")
    try:
        content = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8; save the file as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    rows = _fewasp_rows(path, content) if path.suffix.lower() == ".json" else _jsonl_rows(path, content)
    return Corpus.from_rows(row for row in rows if row.text and row.example_of)


def read_labelled(path: str | Path, options: ReadOptions = DEFAULTS) -> list[tuple[str, list[str]]]:
    path = Path(path)
    table = Corpus.from_rows(_jsonl_rows(path, path.read_text(encoding="utf-8-sig"))).table
    return list(zip(table["text"].to_pylist(), table["labels"].to_pylist(), strict=True))


def read_descriptions(path: str | Path, options: ReadOptions = DEFAULTS) -> dict[str, str]:
    return json.loads(Path(path).read_text(encoding="utf-8-sig"))


def stream_texts(path: str | Path, options: ReadOptions = DEFAULTS) -> Iterator[str]:
    with sys.stdin if path == "-" else Path(path).open(encoding="utf-8-sig") as file:
        for line in file:
            yield json.loads(line)["text"] if Path(path).suffix == ".jsonl" else line.strip()


def _fewasp_rows(path: Path, content: str) -> Iterator[Row]:
    try:
        classes = _FEWASP.validate_json(content)
    except ValidationError as error:
        problem = error.errors()[0]
        where = f" at {'/'.join(map(str, problem['loc']))}" if problem["loc"] else ""
        raise InputError(
            f"{path}: expected FewAsp's layout, {{class: [[tokens, labels], …]}}{where}: {problem['msg']}"
        ) from None
    for name, sentences in classes.items():
        for tokens, labels in sentences:
            yield Row(" ".join(tokens).strip(), [label.strip() for label in labels], [name.strip()])


def _jsonl_rows(path: Path, content: str) -> Iterator[Row]:
    for number, line in enumerate(content.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            text, labels = _SENTENCE.validate_python((fields["text"], fields["labels"]))
        except (ValueError, KeyError, TypeError):
            raise InputError(f'{path}, line {number}: expected {{"text": "…", "labels": ["…"]}}') from None
        labels = [label.strip() for label in labels if label.strip()]
        yield Row(text.strip(), labels, labels)
