"""What was understood of the data, as plain values."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer

from vhaf.data.dataset import SPLITS, Dataset, DataSource, overlap, read_corpora
from vhaf.data.episodes import EpisodeShape
from vhaf.data.notes import WARNING
from vhaf.data.options import ReadOptions
from vhaf.data.readers import Reader
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.errors import InputError

_MOST_TOKENISED = 20_000


def summarise(
    source: DataSource, shape: EpisodeShape, options: ReadOptions
) -> tuple[dict[str, Any], pa.ChunkedArray]:
    """The summary and the distinct sentences. Data that reads, but allows no search, has a `problem`."""
    reader = Reader(options, parsed={})
    given = read_corpora(source, reader)
    try:
        splits, problem = Dataset.split(given, shape, options.split_seed, reader.notes).splits(), None
    except InputError as error:
        splits, problem = ({} if list(given) == ["train"] else given), str(error)
    classes: Counter[str] = Counter()
    for corpus in given.values():
        classes.update({name: len(rows) for name, rows in corpus.examples.items()})
    sentences = pa.concat_tables(
        pa.table({"text": corpus.table["text"], "labels": pc.list_value_length(corpus.table["labels"])})
        for corpus in given.values()
    )
    if len(given) > 1:
        sentences = sentences.group_by("text").aggregate([("labels", "max")])
    texts, label_counts = sentences["text"], sentences.drop_columns("text")[0].to_numpy()
    own = _own_classes(source, Reader(options, keeps_unlabelled=True, parsed=reader.parsed))
    gets_own = problem is not None and own["problem"] is None  # as `vhaf search` chooses
    notes = own["notes"] if gets_own else reader.notes.lines()
    summary = {
        "files": reader.files,
        "sentences": len(texts),
        "classes": dict(sorted(classes.items(), key=lambda item: (-item[1], item[0]))),
        "labels_per_sentence": {
            str(n): int(count) for n, count in enumerate(np.bincount(label_counts)) if count
        },
        "lengths": {
            "words": _spread(pc.count_substring(texts, " ").to_numpy() + 1),
            "characters": _spread(pc.utf8_length(texts).to_numpy()),
        },
        "episode": shape.model_dump(),
        "splits": {split: splits[split].classes if split in splits else [] for split in SPLITS},
        "split_sentences": {split: len(splits.get(split, ())) for split in SPLITS},
        "overlap": {"/".join(pair): count for pair, count in overlap(splits).items()},
        "notes": [line for line in notes if not line.startswith(WARNING)],
        "warnings": list(dict.fromkeys(reader.notes.warnings)),
        "problem": problem,
        "own": own,
        "task": "own" if gets_own else "episodes",
    }
    return summary, texts


def _own_classes(source: DataSource, reader: Reader) -> dict[str, Any]:
    try:
        split = RowSplit.read(source, SplitOptions(), reader)
    except InputError as error:
        return {"rows": None, "split": None, "notes": [], "problem": str(error)}
    return {"rows": split.sizes(), "split": str(split), "notes": split.notes, "problem": None}


def _spread(lengths: np.ndarray) -> dict[str, int]:
    values = np.percentile(lengths, [0, 50, 95, 100], method="lower").tolist()
    return dict(zip(("min", "median", "p95", "max"), values, strict=True))


def truncation(texts: pa.ChunkedArray, encoder: str, tokenizer: Tokenizer, max_tokens: int) -> dict[str, Any]:
    """How many texts have more than `max_tokens` tokens; in large data, estimated from an even sample."""
    # A token takes at least a byte, apart from the mark that some tokenizers put before the first word.
    rows = np.flatnonzero(pc.binary_length(texts).to_numpy() >= max_tokens)
    sample = rows[:: math.ceil(len(rows) / _MOST_TOKENISED) or 1]
    over = 0
    for start in range(0, len(sample), 1000):
        batch = texts.take(sample[start : start + 1000]).to_pylist()
        over += sum(
            len(ids) > max_tokens for ids in tokenizer.encode_batch_fast(batch, add_special_tokens=False)
        )
    return {
        "sentences": round(over * len(rows) / max(len(sample), 1)),
        "estimated": len(sample) < len(rows),
        "encoder": encoder,
        "max_tokens": max_tokens,
    }
