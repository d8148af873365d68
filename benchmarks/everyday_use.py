"""Whole reviews, classes with only a name, and a class that is added to old rows.

    python benchmarks/everyday_use.py MODEL DATA [--parts reviews names added] [--nli MODEL]

DATA is a labelled file of single sentences. A model that knows no classes gets five examples of each.
"""

import argparse
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

import vhaf
from vhaf.augmentation.labels import plain_labels
from vhaf.compute.hardware import Hardware
from vhaf.data.readers import read_labelled
from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers, answers_of
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.model import Model

_SHOTS, _SCORED, _NAMED = 5, 900, 120
_LENGTHS = (2, 5, 15)


def _ended(text: str) -> str:
    return text if text.rstrip()[-1] in ".!?" else f"{text}."


def _reviews(classifier: Classifier, rows: Rows) -> dict[str, Any]:
    """Micro-F1 on joined sentences, beside the union of their labels when each is labelled alone."""
    alone, found = answers_of(classifier, rows), dict[str, Any]()
    for length in _LENGTHS:
        groups = np.arange(len(rows) // length * length).reshape(-1, length)
        texts = [" ".join(_ended(rows.texts[row]) for row in group) for group in groups]
        whole = answers_of(classifier, Rows(rows.classes, texts, rows.labels_RN[groups].max(1)))
        one_by_one = replace(whole, chosen_RN=alone.chosen_RN[groups].max(1))
        found[f"{length} sentences"] = {
            name: {
                "micro_f1": each.micro_f1.mean,
                "false_labels": (each.chosen_RN & ~each.labels_RN).sum(1).mean(),
            }
            for name, each in (("whole", whole), ("one_by_one", one_by_one))
        }
    empty = [_ended(text) for text in rows.where(~rows.labels_RN.max(1)).texts]
    for length in (1, *_LENGTHS) if len(empty) > 4 * max(_LENGTHS) else ():
        texts = [" ".join(empty[start : start + length]) for start in range(0, len(empty) - length, length)]
        found[f"labels of {length} unlabelled sentences"] = np.mean(
            [len(each.labels) for each in classifier.predict(texts)]
        )
    return found


def _names(model: Model, rows: Rows, nli: str | None) -> dict[str, float]:
    """Macro-F1 with no example."""
    rows = rows.where(np.arange(len(rows)) < _NAMED)
    found = {"ours": answers_of(model.with_support(rows.classes), rows).macro_f1.mean}
    if nli:
        from transformers import pipeline

        judge, labels = (
            pipeline("zero-shot-classification", nli, dtype=Hardware.detect().dtype),
            plain_labels(rows.classes, rows.descriptions),
        )
        template = "This sentence is about {}."
        results = judge(
            rows.texts, labels, hypothesis_template=template, multi_label=True, batch_size=len(labels)
        )
        scores_RN = np.array(
            [[each["scores"][each["labels"].index(name)] for name in labels] for each in results]
        )
        f1 = [
            Answers(scores_RN, scores_RN >= cut, rows.labels_RN).macro_f1.mean
            for cut in (0.5, 0.7, 0.8, 0.9, 0.95)
        ]
        found |= {"nli": f1[0], "nli_at_its_best_threshold": max(f1)}
    return found


def _added(model: Model, pool: Rows, rows: Rows) -> dict[str, Any]:
    """Each of a few classes in turn is missing from 300 old rows, and is added with five of its own."""
    found: dict[str, list[tuple[float, float]]] = {"counted_against": [], "unknown": []}
    for column in range(0, len(rows.classes), 4):
        name = rows.classes[column]
        new = [{"text": pool.texts[row], "labels": [name]} for row in pool.examples(column, _SHOTS)]
        old = [
            row | {"labels": [each for each in row["labels"] if each != name]}
            for row in pool.as_examples()[:300]
        ]
        others = [each for each in rows.classes if each != name]
        apart = [
            *(row | {"unknown_labels": [name]} for row in old),
            *(row | {"unknown_labels": others} for row in new),
        ]
        for way, support in (("counted_against", old + new), ("unknown", apart)):
            answers = answers_of(model.with_support(support), rows)
            found[way].append((answers.hits_N[column] / answers.counts_N[column], answers.f1_N[column]))
    return {
        way: dict(zip(("recall", "f1"), np.mean(each, 0).tolist(), strict=True))
        for way, each in found.items()
    }


def _support(rows: Rows) -> Iterable[dict[str, Any]]:
    chosen = np.concatenate([rows.examples(column, _SHOTS) for column in range(len(rows.classes))])
    return rows.where(np.isin(np.arange(len(rows)), chosen)).as_examples()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument(
        "--parts", nargs="+", choices=["reviews", "names", "added"], default=["reviews", "names", "added"]
    )
    parser.add_argument("--nli", help="such as facebook/bart-large-mnli")
    options = parser.parse_args()
    model, labelled = vhaf.load(options.model), read_labelled(options.data)
    labelled = [labelled[at] for at in np.random.default_rng(0).permutation(len(labelled))]
    every = Rows.of(labelled, model.classes or sorted({name for _, names in labelled for name in names}))
    is_scored_R = np.arange(len(every)) < (_SCORED if model.classes else min(_SCORED, len(every) // 2))
    rows, pool = every.where(is_scored_R), every.where(~is_scored_R)
    parts = {
        "reviews": lambda: _reviews(
            model.classifier() if model.classes else model.with_support(_support(pool)), rows
        ),
        "names": lambda: _names(model, rows, options.nli),
        "added": lambda: _added(model, pool, rows.where(np.arange(len(rows)) < _SCORED // 2)),
    }
    for name in options.parts:
        print(name, json.dumps(parts[name]()), flush=True)


if __name__ == "__main__":
    main()
