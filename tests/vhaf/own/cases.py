"""A task that a tiny random encoder can learn: a row has a class if it has that class's keyword."""

import csv
from functools import partial

import numpy as np

from tests.vhaf.helpers import CPU
from vhaf.data.notes import Notes
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.data.rows import Rows
from vhaf.encoder.source import resolve
from vhaf.own.config import OwnConfig
from vhaf.own.fitted import Fitted
from vhaf.own.tagger import Tagger
from vhaf.own.training import FoldTrainer, RowTrainer
from vhaf.storage.manifest import OwnClasses, Provenance
from vhaf.storage.model_folder import save_fitted

KEYWORDS = {"battery": "battery", "cost": "price", "display": "screen"}
HORIZON = 100
FILLERS = "the a was and it very but we my is for so not this with too".split()  # noqa: SIM905


def keyword_rows(count, seed=0, keywords=KEYWORDS, share=0.3):
    generator, rows = np.random.default_rng(seed), {}
    while len(rows) < count:
        names = [name for name in keywords if generator.random() < share]
        words = [*generator.choice(FILLERS, 5), *(keywords[name] for name in names)]
        rows[" ".join(generator.permutation(words))] = names
    return list(rows.items())


def order_rows(count, seed=0):
    """Which words a row has tells nothing, so only training can help: the class is that of the first one."""
    generator, rows = np.random.default_rng(seed), {}
    while len(rows) < count:
        names = generator.permutation(list(KEYWORDS)).tolist()
        first, *others = (KEYWORDS[name] for name in names)
        rows[" ".join([first, *generator.permutation([*generator.choice(FILLERS, 3), *others])])] = names[:1]
    return list(rows.items())


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "labels"), *((text, ";".join(names)) for text, names in rows)])
    return path


def split_of(rows, **options):
    classes = sorted({name for _, names in rows for name in names})
    return RowSplit.of({"train": Rows.of(rows, classes)}, SplitOptions(**options), 0, Notes())


def new_tagger(encoder, hardware=CPU, classes=3, **params):
    fast = {"model": "vhaf", "encoder": str(encoder), "lr": 3e-3, "head_lr": 1e-2, "averaging": 10}
    return Tagger(OwnConfig.from_params(fast | params), resolve(str(encoder)), hardware, classes)


def row_trainer(encoder, rows, hardware=CPU, **params):
    return RowTrainer(new_tagger(encoder, hardware, len(rows.classes), **params), rows, HORIZON)


def fold_trainer(encoder, folds, hardware=CPU, objective="ap", **params):
    taggers = partial(new_tagger, encoder, hardware, len(folds.rows.classes), **params)
    return FoldTrainer(taggers, folds, objective, HORIZON)


def save_trained(encoder, folder, rows, episodes=60, **params):
    split = split_of(rows, folds=1, val_share=0.5)
    trainer = fold_trainer(encoder, split.folds, **params)
    fitted = Fitted.from_tensors(trainer.checkpoint(trainer.step(episodes)))
    own = OwnClasses(classes=split.test.classes, is_refitted=False)
    provenance = Provenance(seed=0, episodes=episodes, data_fingerprint="", classes={}, metrics={})
    save_fitted(
        fitted, trainer.trainers[0].tagger.config.params(), resolve(str(encoder)), own, provenance, folder
    )
    return folder
