"""How many complaints `suggest` puts among 100 rows, in a corpus that is thinned to 5% complaints.

    python -m benchmarks.own_classes.rare_complaints FILE --out DIR

FILE has polarities. One short run of MiniLM trains on 300 of its rows, and the others are the pool. The model
is kept in DIR.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np

import vhaf
from vhaf.data.polarity import NEGATIVE
from vhaf.data.readers import read_rows
from vhaf.models.config import MINILM
from vhaf.prediction import suggesting

from .ours import command
from .polarity import _write, thinned

_TRAINED, _SUGGESTED, _ORDERS = 300, 100, 3
_ONE_RUN = [f"encoder={MINILM}", "folds=1", "max_steps=1", "test_share=0.02", "batches_per_root=8"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    options, generator = parser.parse_args(), np.random.default_rng(0)
    rows = read_rows(options.file)
    rows = rows.where(thinned(rows.polarity_RN, 0))
    complains_R = (rows.polarity_RN == NEGATIVE).any(1)
    trained, rest = np.split(generator.permutation(len(rows)), [_TRAINED])
    if not (model := options.out / "model").exists():
        options.out.mkdir(parents=True, exist_ok=True)
        _write(rows.where(np.isin(np.arange(len(rows)), trained)), data := model.with_suffix(".jsonl"))
        flags = (f"--set={each}" for each in _ONE_RUN)
        command("train", "own", f"--data={data}", f"--out={model}", *flags, log=model.with_suffix(".log"))
    classifier = vhaf.load(model).classifier()
    pools = [
        [suggesting.PoolRow(row, rows.texts[row], ()) for row in generator.permutation(rest)]
        for _ in range(_ORDERS)
    ]
    learnt, pooled = complains_R[trained].sum(), complains_R[rest].sum()
    print(f"{learnt} complaints to learn from, {pooled} in a pool of {len(rest):,}")
    for share in 0, suggesting.POLARITY_SHARE:
        with patch.object(suggesting, "POLARITY_SHARE", share):
            sheets = [suggesting.suggest(classifier, pool, _SUGGESTED) for pool in pools]
        found = [int(complains_R[[each.row.number for each in sheet]].sum()) for sheet in sheets]
        sought = [sum(each.reason == "may be negative" for each in sheet) for sheet in sheets]
        print(f"with {sought} rows picked for their polarity: {found} complaints", flush=True)


if __name__ == "__main__":
    main()
