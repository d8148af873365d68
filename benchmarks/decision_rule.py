"""Macro-F1 of the decision rule against the papers' rule, on all of a data set's classes at once.

python benchmarks/decision_rule.py MODEL DATA [--split test] [--shots 5] [--draws 5] [--queries 1000]

DATA holds `fewasp/`, the `dataset` folder of github.com/1429904852/LDF, and `nlupp/`, the `nlupp/data` folder
of github.com/PolyAI-LDN/task-specific-datasets. Tune with `--split val`, which scores no test class.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from vhaf.compute.hardware import Hardware
from vhaf.data.dataset import Dataset
from vhaf.data.episodes import EpisodeShape, SupportSet
from vhaf.data.readers import Reader, read_labelled
from vhaf.data.rows import Rows
from vhaf.metrics.estimates import macro_f1
from vhaf.models.detector import Detector
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.examples import parse_examples
from vhaf.prediction.from_support import support_decider
from vhaf.prediction.manifest import locate
from vhaf.prediction.model_folder import load_model
from vhaf.prediction.text import batches

BACKGROUND_ROWS = 20
FEWASP_UNLABELLED = 0.2  # FewAsp has no unlabelled sentences, so this share comes from another split's file

Labelled = dict[str, set[str]]  # sentence → its labels


class Task(NamedTuple):
    name: str
    classes: list[str]
    pool: Labelled  # support sets are drawn from it; it has none of the queries
    queries: Labelled

    def support(self, shots: int, background: int, seed: int) -> Rows:
        """`shots` sentences for each class, each with all its labels. `background` changes no other row."""
        generator = np.random.default_rng(seed)
        shuffled: list[str] = generator.permutation(sorted(self.pool)).tolist()
        rows = [text for text in shuffled if not self.pool[text]][:background]
        for name in self.classes:
            rows += [text for text in shuffled if name in self.pool[text] and text not in rows][:shots]
        return parse_examples({"text": text, "labels": self.pool[text]} for text in rows)

    def truth(self) -> np.ndarray:
        return np.array([[name in labels for name in self.classes] for labels in self.queries.values()])


def make_task(name: str, classes: Sequence[str], sentences: Labelled, queries: Iterable[str]) -> Task:
    pool = {text: labels.intersection(classes) for text, labels in sentences.items()}
    held_out = {text: pool.pop(text) for text in queries}
    return Task(name, sorted(classes), pool, held_out)


def pick(texts: Iterable[str], count: int) -> list[str]:
    return np.random.default_rng(0).permutation(sorted(texts))[:count].tolist()


def fewasp_task(data: Path, split: str, queries: int) -> Task:
    def read(path: str) -> tuple[list[str], Labelled]:
        corpus = Reader().corpus([data / "fewasp" / path])
        return corpus.classes, {row["text"]: set(row["labels"]) for row in corpus.table.to_pylist()}

    classes, own = read(f"FewAsp/{split}.json")
    _, others = read("FewAsp/val.json" if split == "test" else "FewAsp(single)/train.json")
    others = {
        text: labels for text, labels in others.items() if labels.isdisjoint(classes) and text not in own
    }
    unlabelled = round(FEWASP_UNLABELLED * queries)
    chosen = [*pick(own, queries - unlabelled), *pick(others, unlabelled)]
    return make_task(f"FewAsp, {len(classes)} {split} classes", classes, own | others, chosen)


def banking_tasks(data: Path, split: str, queries: int) -> Iterator[Task]:
    folder = data / "nlupp" / "banking"
    sentences = {text: set(labels) for path in folder.glob("*.json") for text, labels in read_labelled(path)}
    splits = Dataset.load(folder, EpisodeShape()).classes()
    chosen = pick(sentences, min(queries, len(sentences) // 2))
    widest = splits["train"] + splits["val"] + (splits["test"] if split == "test" else [])
    yield make_task(f"NLU++ banking, {len(widest)} classes", widest, sentences, chosen)
    yield make_task(f"NLU++ banking, {len(splits[split])} {split} classes", splits[split], sentences, chosen)


@torch.no_grad()
def papers_rule(detector: Detector, examples: Rows, queries: list[str]) -> np.ndarray:
    """One episode of all the classes: each that reaches the model's threshold, and the most probable one."""
    assignment_S, rows_S = np.nonzero(examples.labels_RN.T)
    texts = [examples.texts[row] for row in rows_S]
    support = SupportSet(examples.classes, texts, assignment_S, examples.labels_RN[rows_S])
    label_texts = detector.label_texts(examples, list(map(support.examples, range(len(examples.classes)))))
    encoded = detector.encoder([*support.texts, *label_texts, *queries])
    summary = detector.head.summarise(detector.support_states(encoded, [support], [label_texts]))
    outputs = (detector.head.classify(summary, encoded.tokens([batch])) for batch in batches(queries))
    return torch.cat([output.predicted_BQN[0] for output in outputs]).cpu().numpy()


def our_rule(detector: Detector, examples: Rows, queries: list[str]) -> np.ndarray:
    predictions = Classifier([support_decider(detector, examples)]).predict(queries)
    return np.array([[name in prediction.labels for name in examples.classes] for prediction in predictions])


def figures(predicted_QN: np.ndarray, truth_QN: np.ndarray) -> list[np.floating]:
    labelled_Q, empty_Q = truth_QN.any(1), ~predicted_QN.any(1)
    return [
        macro_f1(predicted_QN[None], truth_QN[None])[0],
        macro_f1(predicted_QN[None, labelled_Q], truth_QN[None, labelled_Q])[0],
        np.mean(empty_Q, where=~labelled_Q),
        np.mean(empty_Q, where=labelled_Q),
    ]


def compare(detector: Detector, task: Task, shots: int, draws: int) -> None:
    queries, truth_QN = list(task.queries), task.truth()
    results: dict[str, list[list[np.floating]]] = {}
    for seed in range(draws):
        plain, with_background = (task.support(shots, rows, seed) for rows in (0, BACKGROUND_ROWS))
        for rule, predicted_QN in {
            "papers'": papers_rule(detector, plain, queries),
            "ours": our_rule(detector, plain, queries),
            f"ours, {BACKGROUND_ROWS} background rows": our_rule(detector, with_background, queries),
        }.items():
            results.setdefault(rule, []).append(figures(predicted_QN, truth_QN))
    title = f"{task.name} ({len(queries):,} rows, {(~truth_QN.any(1)).sum()} unlabelled)"
    for rule, rows in results.items():
        cells = [f"{100 * column.mean():.1f} ± {100 * column.std(ddof=1):.1f}" for column in np.array(rows).T]
        print("|", " | ".join([title, rule, *cells]), "|", flush=True)
        title = ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--shots", type=int, default=5)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--queries", type=int, default=1000)
    arguments = parser.parse_args()
    detector = load_model(locate(arguments.model).folder, Hardware.detect("float32"))
    print(f"Per cent: the mean and standard deviation over {arguments.draws} support sets.\n")
    print("| Data | Rule | Macro-F1 | On labelled rows only | Unlabelled left empty | Labelled left empty |")
    print("|---|---|--:|--:|--:|--:|")
    source = (arguments.data, arguments.split, arguments.queries)
    for task in (fewasp_task(*source), *banking_tasks(*source)):
        compare(detector, task, arguments.shots, arguments.draws)


if __name__ == "__main__":
    main()
