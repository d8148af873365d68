"""Whether intervals, the gate, --precision and --recall hold as often as they say, on simulated models.

A population of rows stands for a user's future input, so each true figure is known. Samples of it stand for
the test rows, or for the left-out rows that place the thresholds.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.special import expit, logit

from tuning.promotion.gate import judged
from vhaf.metrics.answers import Answers
from vhaf.metrics.estimates import Estimate
from vhaf.metrics.shares import Share
from vhaf.prediction.calibration import Calibration, thresholds, thresholds_for

ROWS, CLASSES = (60, 200, 1000), (3, 12, 40)
SEPARATIONS = {"good": 3.8, "poor": 2.0}  # of a class's rows from the others, in standard deviations
_POPULATION = 30_000
_ROW_SHARE = 0.15  # of the noise: a hard row is hard for all of its classes
_SHARED = 0.8  # the correlation of two models' noise

Found = dict[str, list[float]]


@dataclass(frozen=True)
class World:
    """Class sizes follow Zipf's law. Classes differ in difficulty, and the rare ones are harder."""

    classes: int
    model: str
    seed: int

    @cached_property
    def prevalence_N(self) -> np.ndarray:
        sizes_N = 1 / np.arange(1, self.classes + 1)
        return sizes_N / sizes_N.sum() * min(0.3 * self.classes, 1.4)

    @cached_property
    def separation_N(self) -> np.ndarray:
        own_N = np.random.default_rng([self.seed, 0]).normal(0, 0.18, self.classes)
        return SEPARATIONS[self.model] * np.exp(own_N + np.linspace(0.1, -0.1, self.classes))

    @cached_property
    def labels_RN(self) -> np.ndarray:
        return np.random.default_rng([self.seed, 1]).random((_POPULATION, self.classes)) < self.prevalence_N

    def evidence_RN(self, rival: int = 0) -> np.ndarray:
        def noise(*stream: int) -> np.ndarray:
            generator = np.random.default_rng([self.seed, *stream])
            of_row_RN = generator.normal(size=(_POPULATION, 1)) * np.where(self.labels_RN, 1, -1)
            return _ROW_SHARE**0.5 * of_row_RN + (1 - _ROW_SHARE) ** 0.5 * generator.normal(
                size=of_row_RN.shape
            )

        return (
            self.separation_N * self.labels_RN
            + _SHARED**0.5 * noise(2)
            + (1 - _SHARED) ** 0.5 * noise(3, rival)
        )

    @cache  # noqa: B019 (worlds are few, and each serves every number of rows)
    def answers(self, rival: int = 0, lead: float = 0) -> Answers:
        """With exact probabilities. Rivals are equally good, but for the `lead` of one in separation."""
        apart_N = self.separation_N * (1 + lead)
        evidence_RN = self.evidence_RN(rival) + lead * self.separation_N * self.labels_RN
        scores_RN = expit(apart_N * (evidence_RN - apart_N / 2) + logit(self.prevalence_N))
        true_RN = np.random.default_rng([self.seed, 4]).choice(3, scores_RN.shape, p=[0.35, 0.05, 0.6])
        slips_RN = np.random.default_rng([self.seed, 5, rival]).random(scores_RN.shape)
        is_wrong_RN = slips_RN < expit(-0.6 * SEPARATIONS[self.model] * (1 + lead))
        return replace(
            Answers.at(scores_RN, thresholds(scores_RN), self.labels_RN),
            polarity_RN=np.where(self.labels_RN, true_RN, -1),
            said_RN=(true_RN + is_wrong_RN) % 3,
        )

    def samples(self, rows: int, draws: int) -> Iterator[np.ndarray]:
        generator = np.random.default_rng([self.seed, 6, rows])
        return (generator.integers(_POPULATION, size=rows) for _ in range(draws))


def _covers(estimate: Estimate, truth: float) -> bool:
    return abs(estimate.mean - truth) <= estimate.margin


def intervals(world: World, rows: int, draws: int) -> Found:
    """Whether each covers the population's figure. A macro average is over the sample's classes."""
    whole, found = world.answers(), defaultdict[str, list[float]](list)
    truths, (auc_N, f1_N, ap_N) = whole.figures(""), whole._by_class()
    for sample in map(whole.where, world.samples(rows, draws)):
        figures, has_N = sample.figures(""), sample.counts_N > 0
        truths |= {"f1": f1_N[has_N].mean(), "ap": ap_N[has_N].mean(), "auc": auc_N[has_N].mean()}
        for name in "f1", "ap", "auc", "micro_f1", "pair_f1", "complaint_f1", "complaint_recall":
            if name not in figures:  # the sample has no complaint
                continue
            found[name].append(_covers(Estimate(figures[name], figures[f"{name}_margin"]), truths[name]))
        found["f1 of all classes"].append(_covers(sample.macro_f1, f1_N.mean()))
        share, truth_N = Share.of(sample.counts_N, np.array(rows)), whole.counts_N / _POPULATION
        found["summary's shares"].extend((share.low <= truth_N) & (truth_N <= share.high))
        for name in "f1", "ap":
            found[f"{name} margin"].append(figures[f"{name}_margin"])
    return found


def comparisons(world: World, rows: int, draws: int) -> Found:
    """Whether paired intervals cover a better model's lead, and the gate promotes it, or an equal one."""
    holder, equal, better = world.answers(), world.answers(1), world.answers(1, lead=0.1)
    found = defaultdict[str, list[float]](list)
    assert holder.pairs and better.pairs and holder.complaints and better.complaints
    macro_N = better.f1_N - holder.f1_N
    truths = {
        "micro_f1": better.micro_f1.mean - holder.micro_f1.mean,
        "pair_f1": better.pairs.micro_f1.mean - holder.pairs.micro_f1.mean,
        "complaint_f1": better.complaints.micro_f1.mean - holder.complaints.micro_f1.mean,
    }
    for sample in world.samples(rows, draws):
        old = holder.where(sample)
        verdict = judged(better.where(sample), old, "rows")
        for name, truth in (truths | {"macro_f1": macro_N[old.counts_N > 0].mean()}).items():
            if (margin := verdict.figures.get(f"{name}_margin")) is not None:
                found[name].append(_covers(Estimate(verdict.figures[f"{name}_difference"], margin), truth))
        found["better promoted"].append(verdict.passes)
        found["equal promoted"].append(judged(equal.where(sample), old, "rows").passes)
    return found


def jackknife(world: World, rows: int, draws: int) -> Found:
    """The paired intervals of `vhaf compare` and of a search's reruns."""
    wholes, found = (world.answers(1, lead=0.1), world.answers()), defaultdict[str, list[float]](list)
    leads_3N = wholes[0]._by_class() - wholes[1]._by_class()
    for sample in world.samples(rows, draws):
        new, old = (each.where(sample).evaluation().measures for each in wholes)
        for name, lead_N in zip(new, leads_3N, strict=True):
            truth = lead_N[world.labels_RN[sample].any(0)].mean()
            found[name].append(_covers(Estimate.of(new[name] - old[name]), truth))
    return found


def targets(world: World, rows: int, draws: int, wanted: float = 0.9, *, is_exact: bool = False) -> Found:
    """For each class: whether `wanted` is promised, whether a promise is broken, and both true figures.

    The product's own calibration is fitted to the sample, unless the probabilities are to be exact.
    """
    labels_RN, exact_RN, found = (
        world.labels_RN,
        world.answers().scores_RN,
        defaultdict[str, list[float]](list),
    )
    head_RN = 3.5 * (world.evidence_RN() - world.separation_N / 2) + logit(world.prevalence_N)
    order_RN = np.argsort(head_RN, 0)
    sorted_NR = np.take_along_axis(exact_RN if is_exact else head_RN, order_RN, 0).T.copy()
    missed_RN = np.pad(np.take_along_axis(labels_RN, order_RN, 0).cumsum(0), ((1, 0), (0, 0)))
    for sample in world.samples(rows, draws):
        evidence_RN2 = np.stack([head_RN[sample], np.zeros((rows, world.classes))], -1)
        fitted = (
            None if is_exact else Calibration.fit(evidence_RN2, labels_RN[sample], labels_RN[sample].sum(0))
        )
        scores_RN = fitted(evidence_RN2) if fitted else exact_RN[sample]
        for measure in "precision", "recall":
            cuts_N, is_promised_N = thresholds_for(measure, wanted, scores_RN, labels_RN[sample])
            cuts_N = (logit(cuts_N) - fitted.bias_N) / fitted.weights_2[0] if fitted else cuts_N
            below_N = np.array([own.searchsorted(cut) for own, cut in zip(sorted_NR, cuts_N, strict=True)])
            hits_N, chosen_N = missed_RN[-1] - missed_RN[below_N, range(world.classes)], _POPULATION - below_N
            reached = {"precision": (hits_N + 1e-9) / (chosen_N + 1e-9), "recall": hits_N / missed_RN[-1]}
            other = "recall" if measure == "precision" else "precision"
            found[f"{measure} promised"] += is_promised_N.tolist()
            found[f"{measure} missed"] += (reached[measure] < wanted)[is_promised_N].tolist()
            found[f"{measure} reached"] += reached[measure].tolist()
            found[f"{measure}: {other}"] += reached[other].tolist()
    return found


def exact_targets(world: World, rows: int, draws: int) -> Found:
    return targets(world, rows, draws, is_exact=True)


PARTS: dict[str, Callable[[World, int, int], Found]] = {
    each.__name__: each for each in (intervals, comparisons, jackknife, targets, exact_targets)
}


def pooled(parts: list[Found]) -> Found:
    return {name: [value for part in parts for value in part[name]] for name in parts[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--worlds", type=int, default=4, help="populations for each line")
    parser.add_argument("--draws", type=int, default=30, help="samples of each population")
    parser.add_argument("--seed", type=int, default=100, help="the constants were chosen on 0 to 3")
    parser.add_argument("--rows", type=int, nargs="+", default=ROWS)
    parser.add_argument("--classes", type=int, nargs="+", default=CLASSES)
    options = parser.parse_args()
    for part in options.parts:
        lines = {}
        for rows, classes, model in product(options.rows, options.classes, SEPARATIONS):
            worlds = (World(classes, model, options.seed + each) for each in range(options.worlds))
            found = pooled([PARTS[part](world, rows, options.draws) for world in worlds])
            lines[f"{rows} rows, {classes} classes, {model}"] = found
        lines["all"] = pooled(list(lines.values()))
        print(f"{part:28}", *lines["all"], sep="  ")
        for title, found in lines.items():
            cells = (f"{100 * np.mean(each or np.nan):{len(name)}.1f}" for name, each in found.items())
            print(f"{title:28}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
