"""What a classifier said about some rows, beside the truth, and the figures that follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress

import numpy as np

from vhaf.data.cells import folded
from vhaf.data.polarity import MIXED, NEGATIVE, POLARITIES
from vhaf.data.rows import Rows
from vhaf.metrics.estimates import Estimate, Evaluation
from vhaf.metrics.intervals import Rankings, Tally, f1, f1_gain, share
from vhaf.prediction.classifier import Classifier, parts_of

_JACKKNIFE_PARTS = 30
_BINS = 10
_RELEVANT = 0.05  # nearly all pairs of a row and a class lie below this, and would hide any error


@dataclass(frozen=True)
class Answers:
    """R rows, N classes. A macro average leaves out the classes that no row has."""

    scores_RN: np.ndarray
    chosen_RN: np.ndarray
    labels_RN: np.ndarray
    # Where both the rows and the classifier have polarity: the true one or -1, and the one that was said.
    polarity_RN: np.ndarray | None = None
    said_RN: np.ndarray | None = None

    @classmethod
    def at(cls, scores_RN: np.ndarray, thresholds_N: np.ndarray, labels_RN: np.ndarray) -> "Answers":
        return cls(scores_RN, scores_RN >= thresholds_N, labels_RN)

    def where(self, kept_R: np.ndarray) -> "Answers":
        arrays = (getattr(self, each.name) for each in fields(self))
        return Answers(*(array[kept_R] for array in arrays if array is not None))

    @cached_property
    def pairs(self) -> "Answers | None":
        """With a class for each aspect and polarity. An aspect whose true polarity is unknown is left out."""
        if self.polarity_RN is None or self.said_RN is None or (self.polarity_RN < 0).all():
            return None
        counts_RN = self.chosen_RN & ~(self.labels_RN & (self.polarity_RN < 0))
        kinds = range(len(POLARITIES) + 1)  # mixed is never right
        chosen_RM = np.hstack([counts_RN & (self.said_RN == kind) for kind in kinds])
        return Answers(chosen_RM, chosen_RM, np.hstack([self.polarity_RN == kind for kind in kinds]))

    @cached_property
    def complaints(self) -> "Answers | None":
        """The negative pairs, if the rows have any. A complaint is found only if its aspect is right too."""
        if not self.pairs:
            return None
        chosen_RN, labels_RN = (
            np.hsplit(each, len(POLARITIES) + 1)[NEGATIVE]
            for each in (self.pairs.chosen_RN, self.pairs.labels_RN)
        )
        return Answers(chosen_RN, chosen_RN, labels_RN) if labels_RN.any() else None

    @property
    def finds_no_complaints(self) -> bool:
        """Though the rows have some."""
        return misses_complaints(self.polarity_figures("").get("complaint_recall"))

    def polarity_figures(self, prefix: str) -> dict[str, float]:
        if not self.pairs or self.polarity_RN is None or self.said_RN is None:
            return {}
        judged_RN = self.chosen_RN & (self.polarity_RN >= 0)
        estimates = {
            "polarity_accuracy": share(self.said_RN[judged_RN] == self.polarity_RN[judged_RN]),
            "pair_f1": self.pairs.micro_f1,
        }
        if found := self.complaints:
            estimates |= {
                "complaint_precision": share(found.labels_RN[found.chosen_RN]),
                "complaint_recall": share(found.chosen_RN[found.labels_RN]),
                "complaint_f1": found.micro_f1,
            }
        return _figures(estimates, prefix)

    @cached_property
    def counts_N(self) -> np.ndarray:
        return self.labels_RN.sum(0)

    @cached_property
    def hits_N(self) -> np.ndarray:
        return (self.chosen_RN & self.labels_RN).sum(0)

    @property
    def f1_N(self) -> np.ndarray:
        return 2 * self.hits_N / np.maximum(self.chosen_RN.sum(0) + self.counts_N, 1)

    @property
    def macro_f1(self) -> Estimate:
        return f1(self._tallies["macro-F1"])

    @property
    def micro_f1(self) -> Estimate:
        return f1(self._tallies["micro-F1"])

    @property
    def log_likelihood_RN(self) -> np.ndarray:
        """Bounded, so that one wrong label cannot outweigh many rows."""
        return np.log(np.where(self.labels_RN, self.scores_RN, 1 - self.scores_RN).clip(1e-4))

    def gains_over(self, other: "Answers") -> dict[str, Estimate]:
        """Paired: both answered the same rows."""
        is_same = np.array_equal(self.scores_RN, other.scores_RN) and np.array_equal(
            self.chosen_RN, other.chosen_RN
        )
        return {
            name: f1_gain(own, other._tallies[name], is_same_model=is_same)
            for name, own in self._tallies.items()
        }

    def ranking(self) -> tuple[Estimate, Estimate]:
        """AUC and average precision, over the classes that some rows have and some lack."""
        rankings = Rankings.of(self.scores_RN, self.labels_RN)
        return rankings.auc, rankings.ap

    @property
    def calibration_error(self) -> float:
        """The mean gap between a score and how often such scores are right, in ten bins."""
        relevant_RN = self.scores_RN >= _RELEVANT
        scores = self.scores_RN[relevant_RN]
        gaps = np.bincount(
            (scores * _BINS).astype(int).clip(max=_BINS - 1), scores - self.labels_RN[relevant_RN]
        )
        return float(np.abs(gaps).sum() / max(len(scores), 1))

    def figures(self, prefix: str) -> dict[str, float]:
        auc, ap = self.ranking()
        estimates = {"auc": auc, "ap": ap, "f1": self.macro_f1, "micro_f1": self.micro_f1}
        found = {f"{prefix}calibration_error": self.calibration_error}
        return found | _figures(estimates, prefix) | self.polarity_figures(prefix)

    def evaluation(self) -> Evaluation:
        """Jackknife pseudo-values of parts of the rows.

        As with the scores of episodes, their mean is the score, and their spread gives its interval.
        """
        count = min(_JACKKNIFE_PARTS, len(self.labels_RN))
        part_R = np.random.default_rng(0).permutation(len(self.labels_RN)) % count
        whole_3N = self._by_class()
        # A class that a part takes all rows of keeps its score.
        changes_E3N = np.nan_to_num(
            [self.where(part_R != part)._by_class() - whole_3N for part in range(count)]
        )
        changes_E3 = changes_E3N.sum(-1) / (~np.isnan(whole_3N)).sum(-1)
        return Evaluation(*(np.nanmean(whole_3N, 1) - (count - 1) * (changes_E3 - changes_E3.mean(0))).T)

    def _by_class(self) -> np.ndarray:
        """[3, N]: AUC, F1 and average precision, or NaN where a class has none."""
        found_3N = np.full((3, len(self.counts_N)), np.nan)
        found_3N[1] = np.where(self.counts_N > 0, self.f1_N, np.nan)
        rankings = Rankings.of(self.scores_RN, self.labels_RN)
        found_3N[::2, rankings.columns_C] = rankings.auc_C, rankings.ap_C
        return found_3N

    @cached_property
    def _tallies(self) -> dict[str, Tally]:
        chosen_RN, labels_RN = self.chosen_RN, self.labels_RN
        tally = Tally(chosen_RN & labels_RN, ~chosen_RN & labels_RN, chosen_RN & ~labels_RN)
        return {"macro-F1": tally.of_present_classes(), "micro-F1": tally.pooled()}


def misses_complaints(complaint_recall: float | None) -> bool:
    """Nearly all of them: one lucky hit is no better than none."""
    return complaint_recall is not None and complaint_recall < 0.1


def described_complaints(figures: Mapping[str, float], prefix: str = "") -> str:
    """To follow a subject. `figures` are those of `polarity_figures`."""
    recall, precision, f1 = (
        f"{figures[name]:.1%} ± {100 * figures[f'{name}_margin']:.1f}"
        for name in (f"{prefix}complaint_{part}" for part in ("recall", "precision", "f1"))
    )
    return f"finds {recall} of the complaints, with precision {precision} and F1 {f1}"


def _figures(estimates: dict[str, Estimate], prefix: str) -> dict[str, float]:
    return {
        key: value for name, each in estimates.items() for key, value in each.figures(prefix + name).items()
    }


def average_precision(scores_RN: np.ndarray, labels_RN: np.ndarray) -> float:
    """Over the classes that some rows have and some lack; 0 if there is none."""
    ap_C = Rankings.of(scores_RN, labels_RN).ap_C
    return sum(ap_C) / max(len(ap_C), 1)


def answers_of(classifier: Classifier, rows: Rows) -> Answers:
    """Through `predict`, so that what is scored is what is served.

    A class that it lacks is never chosen, and nor is one whose label is unknown.
    """
    scores_RN, chosen_RN = np.zeros(rows.labels_RN.shape), np.zeros_like(rows.labels_RN)
    said_RN, kinds = np.zeros(chosen_RN.shape, np.int8), [*POLARITIES, MIXED]
    spelling = {folded(name): name for name in classifier.classes}
    names = [spelling.get(folded(name), name) for name in rows.classes]
    for row, found in enumerate(classifier.predict(rows.texts)):
        scores_RN[row] = [found.scores.get(name, 0) for name in names]
        chosen_RN[row] = [name in found.labels for name in names]
        if found.polarity:
            said_RN[row] = [kinds.index(found.polarity.get(name, MIXED)) for name in names]
    polarity = (rows.polarity_RN, said_RN) if rows.polarities and classifier.has_polarity else ()
    return Answers(scores_RN * ~rows.unknown_RN, chosen_RN & ~rows.unknown_RN, rows.labels_RN, *polarity)


def as_scored_by(classifier: Classifier, rows: Rows) -> Rows:
    """With its classes. Rows that name no own class, or no added one, say nothing of that kind."""
    rows, is_own_N = rows.of_classes(classifier.classes), parts_of(classifier)[1].usual_sentences_N > 0
    for kind_N in is_own_N, ~is_own_N:
        if kind_N.any() and not rows.labels_RN[:, kind_N].any():
            return rows.unsettled_for(list(compress(rows.classes, kind_N)))
    return rows


def example_counts(classifier: Classifier) -> np.ndarray:
    """[N]: how many rows of each class it has learnt from."""
    return parts_of(classifier)[1].examples_N


def has_learnt_from(classifier: Classifier, rows: Rows) -> np.ndarray:
    """[R]. Rows that chose or calibrated it count too."""
    return np.isin(rows.keys_R, parts_of(classifier)[1].keys_R)


def new_to(classifiers: Sequence[Classifier], rows: Rows) -> Rows:
    return rows.where(~np.any([has_learnt_from(each, rows) for each in classifiers], 0))
