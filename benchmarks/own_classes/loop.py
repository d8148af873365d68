"""The labelling loop through the real commands: suggested rows against random ones, and the gate's errors.

    python -m benchmarks.own_classes.loop DATA --out DIR [--corpora A B] [--seeds 3] [--rounds 1]

Each round is a search of one short trial. Every model's answers are kept in DIR, so the same command goes on
where it stopped.
"""

import argparse
import json
import shutil
from dataclasses import dataclass
from itertools import permutations, product
from pathlib import Path

import numpy as np

import vhaf
from tuning.promotion.gate import judged
from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers, answers_of

from .corpora import CORPORA, restricted, write_rows
from .ours import command

_FIRST, _ADDED, _MANY = 200, 100, 600
_MOST_SCORED, _MOST_POOLED = 1500, 3000
_ONE_TRIAL = "--trials=1 --set=folds=1 --set=max_steps=1 --set=batches_per_root=8 --set=cpus_per_trial=1"
_ENCODER = "--set=encoder=sentence-transformers/all-MiniLM-L6-v2"
_GATE_ROWS, _DRAWS = (60, 200), 5
_PRECISION = 0.9


@dataclass(frozen=True)
class Loop:
    folder: Path
    pool: Rows  # in a random order
    fresh: Rows

    def macro_f1(self, name: str, earlier: str | None = None, random_rows: int = 0) -> float:
        """Of a round that adds so many `random_rows` to the first, or else suggestions to the `earlier`."""
        if not (path := self.folder / f"{name}.npz").exists():
            self._search(name, earlier, random_rows)
            model = vhaf.load(self.folder / name / "best")
            found = answers_of(model.classifier(), self.fresh)
            precise = model.with_target(precision=_PRECISION).classifier()
            cut_N = [precise.thresholds.get(each, 2) for each in self.fresh.classes]
            is_promised_N = [each not in precise.unpromised for each in self.fresh.classes]
            np.savez(path, chosen=found.chosen_RN, precise=found.scores_RN >= cut_N, promised=is_promised_N)
        return answers_in(path, self.fresh).macro_f1.mean

    def _search(self, name: str, earlier: str | None, random_rows: int) -> None:
        labelled, log = self.folder / f"{name}-rows", self.folder / "commands.log"
        shutil.rmtree(labelled, ignore_errors=True)
        if earlier and not random_rows:
            shutil.copytree(self.folder / f"{earlier}-rows", labelled)
            (pool := self.folder / "pool.txt").write_text("\n".join(self.pool.texts), encoding="utf-8")
            sheet = labelled / f"{name}.jsonl"
            command(
                "suggest", self.folder / earlier / "best", pool, f"--rows={_ADDED}", f"--out={sheet}", log=log
            )
            truth = {row["text"]: row["labels"] for row in self.pool.as_examples()}
            rows = map(json.loads, sheet.read_text(encoding="utf-8").splitlines())
            sheet.write_text("".join(json.dumps(row | {"labels": truth[row["text"]]}) + "\n" for row in rows))
        else:
            labelled.mkdir(parents=True)
            write_rows(self.pool.first(_FIRST + random_rows), labelled / "first.jsonl")
        start = [f"--warm-start={self.folder / earlier}"] if earlier else []
        flags = [f"--data={labelled}", f"--out={self.folder / name}", *_ONE_TRIAL.split(), _ENCODER, *start]
        command("search", "own", *flags, log=log)


def answers_in(path: Path, fresh: Rows) -> Answers:
    chosen_RN = np.load(path)["chosen"]
    return Answers(chosen_RN, chosen_RN, fresh.labels_RN)


def gate_decisions(models: list[Answers], rows: int) -> list[tuple[int, float, bool]]:
    """For each pair and draw of the gate's rows: the pair, its lead on all other rows, and the decision."""
    generator, found = np.random.default_rng(0), []
    for (pair, (new, old)), _ in product(enumerate(permutations(models, 2)), range(_DRAWS)):
        is_gate_R = generator.permutation(len(new.labels_RN)) < rows
        new_f1, old_f1 = (
            each.f1_N[each.counts_N > 0].mean() for each in (new.where(~is_gate_R), old.where(~is_gate_R))
        )
        found.append((pair, new_f1 - old_f1, judged(new.where(is_gate_R), old.where(is_gate_R), "").passes))
    return found


def _loop(options: argparse.Namespace, corpus: str, seed: int) -> Loop:
    searched, scored = restricted(*CORPORA[corpus](options.data), 8)
    classes = sorted({name for _, labels in searched for name in labels})
    shuffled = [searched[at] for at in np.random.default_rng(seed).permutation(len(searched))[:_MOST_POOLED]]
    return Loop(
        options.out / f"{corpus}-{seed}", Rows.of(shuffled, classes), Rows.of(scored[:_MOST_SCORED], classes)
    )


def _print_gate_and_precision(out: Path, fresh: dict[str, Rows]) -> None:
    stored = {corpus: sorted(out.glob(f"{corpus}-[0-9]*/*.npz")) for corpus in fresh}
    for rows in _GATE_ROWS:
        decisions = [
            ((corpus, pair), lead, passes)
            for corpus, paths in stored.items()
            for pair, lead, passes in gate_decisions(
                [answers_in(each, fresh[corpus]) for each in paths], rows
            )
        ]
        for title, low, high in (
            ("1 to 3 points worse", -0.03, -0.01),
            ("1 or more worse", -1, -0.01),
            ("3 or more better", 0.03, 1),
        ):
            own = [(pair, passes) for pair, lead, passes in decisions if low <= lead <= high]
            share = np.mean([passes for _, passes in own])
            print(f"gate on {rows} rows, {title}: {share:.1%} promoted, over {len(dict(own))} pairs")
    for corpus, paths in stored.items():
        files, labels_RN = list(map(np.load, paths)), fresh[corpus].labels_RN
        for title, chosen in (
            ("promised classes", [each["precise"] & each["promised"] for each in files]),
            ("all classes", [each["precise"] for each in files]),
        ):
            reached = [(each & labels_RN).sum() / each.sum() for each in chosen if each.any()] or [np.nan]
            recall = np.mean([(each & labels_RN).sum() / labels_RN.sum() for each in chosen])
            pooled = np.sum(np.array(chosen) & labels_RN) / max(np.sum(chosen), 1)
            spread = f"{min(reached):.2f} to {max(reached):.2f} by model"
            print(f"{corpus}, {title}: precision {pooled:.2f} ({spread}), recall {recall:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA)[:6])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--rounds", type=int, default=1, help=f"with more, the first seed races {_MANY} random rows"
    )
    options, fresh = parser.parse_args(), {}
    for seed, corpus in product(range(options.seeds), options.corpora):
        fresh[corpus] = (loop := _loop(options, corpus, seed)).fresh
        scores = {"first": loop.macro_f1("first"), "random": loop.macro_f1("random", "first", _ADDED)}
        scores["suggested-1"] = loop.macro_f1("suggested-1", "first")
        if options.rounds > 1 and not seed:
            many = scores["many"] = loop.macro_f1("many", "first", _MANY - _FIRST)
            for done in range(1, options.rounds):
                if scores[f"suggested-{done}"] >= many:
                    break
                scores[f"suggested-{done + 1}"] = loop.macro_f1(f"suggested-{done + 1}", f"suggested-{done}")
        print(corpus, seed, *(f"{name} {100 * score:.1f}" for name, score in scores.items()), flush=True)
    _print_gate_and_precision(options.out, fresh)


if __name__ == "__main__":
    main()
