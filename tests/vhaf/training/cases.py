"""A task that a tiny random encoder can learn: a row has a class if it has that class's keyword."""

import csv
import shutil
from dataclasses import replace
from functools import partial

import numpy as np

from tests.vhaf.helpers import CPU, SHAPE, SMALL_HEADS
from vhaf.data.notes import Notes
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.data.rows import Rows
from vhaf.encoder.source import resolve
from vhaf.models.config import OwnConfig
from vhaf.models.detector import Detector
from vhaf.prediction.decider import PARTNER
from vhaf.prediction.from_training import Fitted
from vhaf.prediction.manifest import MANIFEST, OwnClasses, Provenance, read_manifest
from vhaf.prediction.model_folder import Own, save_model
from vhaf.storage import hash_file
from vhaf.training.own_classes import CrossValidation, evidence_of, start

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


def judged_rows(count, seed=0):
    """A keyword follows "good" or "bad". Labels are written as in battery#positive."""
    generator, rows = np.random.default_rng(seed), {}
    while len(rows) < count:
        word, polarity = [("good", "positive"), ("bad", "negative")][generator.integers(2)]
        name = generator.choice(list(KEYWORDS))
        rows[" ".join([*generator.choice(FILLERS, 4), word, KEYWORDS[name]])] = [f"{name}#{polarity}"]
    return list(rows.items())


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "labels"), *((text, ";".join(names)) for text, names in rows)])
    return path


def split_of(rows, **options):
    parts = {text: dict(name.partition("#")[::2] for name in names) for text, names in rows}
    classes = sorted({name for own in parts.values() for name in own})
    polarities = {text: own for text, own in parts.items() if any(own.values())}
    given = replace(Rows.of([(text, parts[text]) for text, _ in rows], classes), polarities=polarities)
    return RowSplit.of({"train": given}, SplitOptions(**options), 0, Notes())


def own_detector(encoder, hardware=CPU, classes=3, **params):
    params = {"model": "class-vectors", "encoder": str(encoder), "lr": 3e-3, "head_lr": 1e-2} | params
    config = OwnConfig.from_params(SMALL_HEADS.get(params["model"], {}) | {"averaging": 10} | params)
    return Detector(config, {"encoder": resolve(str(encoder))}, hardware, classes=classes)


def row_trainer(encoder, rows, hardware=CPU, **params):
    """And the summary of the rows."""
    return start(own_detector(encoder, hardware, len(rows.classes), **params), rows, SHAPE, HORIZON)


def cross_validation(encoder, folds, hardware=CPU, objective="ap", length=HORIZON, **params):
    detectors = partial(own_detector, encoder, hardware, len(folds.rows.classes), **params)
    return CrossValidation(detectors, folds, objective, SHAPE, length)


def evidence_with(fitted, detector, texts):
    detector.load_trainable(fitted.weights)
    return evidence_of(detector, fitted.summary, texts)


def save_trained(encoder, folder, rows, episodes=60, accepts_int8=None, partner=None, **params):
    split = split_of(rows, folds=1, val_share=0.5)
    trial, classes = cross_validation(encoder, split.folds, **params), split.test.classes
    fitted = Fitted.from_tensors(trial.checkpoint(trial.step(episodes)))
    own = Own(OwnClasses(classes=classes, is_refitted=False), fitted, accepts_int8)
    provenance = Provenance(seed=0, episodes=episodes, data_fingerprint="", classes={}, metrics={})
    save_model(own_detector(encoder, CPU, len(classes), **params), provenance, folder, own)
    if partner:  # as a search of format 3 could ship it
        copied = (path for path in shutil.copytree(partner, folder / PARTNER).rglob("*") if path.is_file())
        manifest = read_manifest(folder)
        manifest.files.update({path.relative_to(folder).as_posix(): hash_file(path) for path in copied})
        (folder / MANIFEST).write_text(manifest.model_dump_json())
    return folder
