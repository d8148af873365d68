"""Labelled sentences as an Arrow table."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SCHEMA = pa.schema(
    {"text": pa.large_string(), "labels": pa.list_(pa.string()), "example_of": pa.list_(pa.string())}
)


class Row(NamedTuple):
    text: str
    labels: Sequence[str]
    # The classes for which an episode may draw the sentence. FewAsp lists a sentence under some of its
    # labels only, and the papers' episodes draw from those lists.
    example_of: Sequence[str]


@dataclass(frozen=True)
class Corpus:
    """Distinct sentences, sorted, so that the order of a file's rows changes nothing."""

    table: pa.Table
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of some or all classes

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[str, Sequence[str], Sequence[str]]]) -> Self:
        """Repeated sentences merge their labels. Each row is a `Row` or a plain tuple like it."""

        @cache  # sentences far outnumber the sets of labels, which they can then share
        def ordered(labels: tuple[str, ...], example_of: tuple[str, ...]) -> tuple[list[str], list[str]]:
            return sorted({*labels, *example_of}), sorted(set(example_of))

        merged: dict[str, tuple[list[str], list[str]]] = {}
        for text, labels, example_of in rows:
            if earlier := merged.get(text):
                labels, example_of = (*earlier[0], *labels), (*earlier[1], *example_of)
            merged[text] = ordered(tuple(labels), tuple(example_of))
        columns = [list(merged), *([names[part] for names in merged.values()] for part in (0, 1))]
        return cls(pa.table(columns, schema=SCHEMA).sort_by("text"))

    def select(self, rows: np.ndarray, classes: Collection[str]) -> Self:
        """These rows, ascending, as examples of these classes only."""
        table = self.table.take(rows)
        lists = table["example_of"].combine_chunks()
        kept = pc.is_in(lists.flatten(), pa.array(classes, pa.string()))
        lengths = np.bincount(pc.list_parent_indices(lists).filter(kept), minlength=len(rows))
        offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
        example_of = pa.ListArray.from_arrays(offsets, lists.flatten().filter(kept))
        descriptions = {name: self.descriptions[name] for name in classes if name in self.descriptions}
        return type(self)(pa.table([table["text"], table["labels"], example_of], schema=SCHEMA), descriptions)

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def classes(self) -> list[str]:
        return list(self.examples)

    @cached_property
    def examples(self) -> dict[str, np.ndarray]:
        """Class → the rows that episodes may draw for it, ascending."""
        return self._rows_by_name("example_of")

    @cached_property
    def labelled(self) -> dict[str, np.ndarray]:
        """Label → every row that carries it, ascending."""
        return self._rows_by_name("labels")

    def texts(self, rows: np.ndarray) -> list[str]:
        return self.table["text"].take(rows).to_pylist()

    def labelled_texts(self) -> list[tuple[str, list[str]]]:
        return list(zip(self.table["text"].to_pylist(), self.table["labels"].to_pylist(), strict=True))

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for batch in self.table.to_batches(max_chunksize=10_000):
            for text, labels, example_of in zip(*batch.to_pydict().values(), strict=True):
                digest.update("\0".join([text, *labels, "", *example_of, "\n"]).encode())
        if self.descriptions:
            digest.update(json.dumps(dict(self.descriptions), sort_keys=True).encode())
        return digest.hexdigest()

    def _rows_by_name(self, column: str) -> dict[str, np.ndarray]:
        lists = self.table[column].combine_chunks()
        pairs = pa.table({"name": lists.flatten(), "row": pc.list_parent_indices(lists)})
        groups = pairs.group_by("name").aggregate([("row", "list")]).sort_by("name")
        return {
            name.as_py(): np.sort(rows.values.to_numpy())
            for name, rows in zip(groups["name"], groups["row_list"], strict=True)
        }
