"""The masked language model's candidates: computed by whoever first needs them, and kept for all others."""

import random
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache

import pyarrow as pa

from tuning.record.folder import Folder, StorageError
from tuning.record.tables import read_table, write_table
from vhaf.augmentation.candidates import CandidateModel, Candidates, Prompt
from vhaf.compute.hardware import Hardware
from vhaf.encoder.source import ModelSource, content_hash
from vhaf.storage import vhaf_home

_FORMAT = 1
_FEWEST_AT_ONCE, _PARTS = 40, 16  # two workers may draw the same prompts, and a smaller part wastes less


def candidates_for(
    prompts: Collection[Prompt], mlm: ModelSource, hardware: Hardware, search: Folder | None = None
) -> dict[Prompt, Candidates]:
    """A `search` folder keeps its own copy, so that a search that resumes elsewhere sees the same words."""
    shared = _Shelf(Folder.at(vhaf_home() / "cache") / f"label-words/{_FORMAT}-{_content(mlm)}")
    own = _Shelf(search / f"label-words/{_FORMAT}-{mlm.revision}") if search else None
    model, size = cache(lambda: CandidateModel(mlm, hardware)), max(_FEWEST_AT_ONCE, len(prompts) // _PARTS)
    found, missing = dict[Prompt, Candidates](), set(prompts)
    while True:
        found |= own.take(missing) if own else {}
        if not missing:
            return found
        if not (new := shared.take(missing)):
            # Drawn at random, so that workers which need the same prompts share the work without a word.
            part = random.SystemRandom().sample(list(missing), min(size, len(missing)))
            new = dict(zip(part, model()(part), strict=True))
            missing -= new.keys()
            with suppress(StorageError):  # a cache may be full or read-only
                shared.put(new.items())
        if own:
            own.put(new.items())
        found |= new


@cache
def _content(mlm: ModelSource) -> str:
    """The same for a model folder's copy of it."""
    return content_hash(mlm.folder)[:40]


class _Shelf:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._seen = folder, set[str]()

    def take(self, wanted: set[Prompt]) -> dict[Prompt, Candidates]:
        """Those that have arrived since the last call. They leave `wanted`."""
        found: dict[Prompt, Candidates] = {}
        for name in sorted(self._folder.files().keys() - self._seen):
            self._seen.add(name)
            for row in () if name.startswith(".") else read_table(self._folder, name).to_pylist():
                if (prompt := Prompt(row["sentence"], row["label"])) in wanted:
                    found[prompt] = list(zip(row["words"], row["probabilities"], strict=True))
        wanted.difference_update(found)
        return found

    def put(self, entries: Iterable[tuple[Prompt, Candidates]]) -> None:
        rows = [
            {
                **prompt._asdict(),
                "words": [word for word, _ in own],
                "probabilities": [value for _, value in own],
            }
            for prompt, own in entries
        ]
        self._seen.add(name := f"{uuid.uuid4().hex}.parquet")
        write_table(self._folder, name, pa.Table.from_pylist(rows))
