"""With no labels: how good tags from names alone are, and which first 100 rows train the best model.

    python -m benchmarks.own_classes.first_rows DATA [--corpora A B] [--seeds 5]

The rows are those that the other benchmarks search, never those that they score. Each is encoded once. The
learner is the untrained encoder's fitted classifier, with its regression's settings fixed. As in a search,
picked rows only train.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vhaf.data.rows import Rows
from vhaf.data.suggestions import AT_RANDOM
from vhaf.encoder.cache import EncoderCache
from vhaf.metrics.answers import Answers, answers_of
from vhaf.models.config import OwnConfig
from vhaf.models.detector import Detector
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.model import Model
from vhaf.prediction.suggesting import PoolRow, Suggestion, suggest
from vhaf.prediction.themes import themes_of
from vhaf.prediction.untrained import encoder_for, untrained_detector

from .corpora import CORPORA, restricted
from .ours import fitted_answers

_MOST_ROWS, _FRESH_SHARE = 1500, 1 / 3
_FIRST, _DRAWN = 100, 50
_RIDGE = {"ridge_penalty": 0.2, "name_weight": 3.0}


def _trained(detector: Detector, cache: EncoderCache, rows: Rows, fresh: Rows) -> float:
    """Macro-F1 over all classes of the corpus, though the model knows only those of its rows."""
    encoder = detector.encoder
    params = OwnConfig.untrained_params(
        detector.config.encoder, encoder.pretrained.depth, encoder.params.max_tokens
    )
    config, sources = OwnConfig.from_params(params | _RIDGE), {"encoder": encoder.pretrained.source}
    chosen_RN = np.zeros_like(fresh.labels_RN)
    chosen_RN[:, rows.labels_RN.any(0)] = fitted_answers(
        partial(Detector, config, sources, detector.hardware, cache=cache),
        rows.of_classes(rows.present),
        fresh.texts,
    )
    return Answers(chosen_RN, chosen_RN, fresh.labels_RN).macro_f1.mean


def _ways(detector: Detector, named: Classifier, pool: list[PoolRow]) -> dict[str, list[Suggestion]]:
    """`suggest` does not pick by theme: that is half at random, and the most typical row of each theme."""
    themes = themes_of(detector, [row.text for row in pool[_DRAWN:]], _FIRST - _DRAWN)
    drawn = [Suggestion(row, None, AT_RANDOM) for row in pool[:_FIRST]]
    typical = [Suggestion(pool[_DRAWN + theme.rows[0]], None, "typical") for theme in themes]
    return {"random": drawn, "by theme": drawn[:_DRAWN] + typical, "by class": suggest(named, pool, _FIRST)}


def measure(every: Rows, seeds: int) -> dict[str, np.ndarray]:
    """For each way and seed: the share of classes that its rows cover, and the macro-F1 that they train."""
    detector = untrained_detector(encoder_for(every.texts), cache := EncoderCache(1))
    named, found = Model(detector).with_support(every.classes), defaultdict[str, list[Any]](list)
    tags = answers_of(named, every)
    for threshold in 0.5, 0.4:
        at = replace(tags, chosen_RN=tags.scores_RN >= threshold)
        precision, recall = (at.hits_N.sum() / each.sum() for each in (at.chosen_RN, at.labels_RN))
        print(
            f"  names alone at {threshold}, {detector.config.encoder}: "
            f"macro-F1 {at.macro_f1.mean:.1%}, precision {precision:.1%}, recall {recall:.1%}"
        )

    def among(rows: Any) -> Rows:
        return every.where(np.isin(np.arange(len(every)), rows))

    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(len(every))
        fresh, others = np.split(order, [round(_FRESH_SHARE * len(every))])
        pool = [PoolRow(row, every.texts[row], ()) for row in others]
        for way, chosen in _ways(detector, named, pool).items():
            picked = frozenset(each.row.text for each in chosen if each.reason != AT_RANDOM)
            rows = replace(among([each.row.number for each in chosen]), picked=picked)
            found[way].append((rows.labels_RN.any(0).mean(), _trained(detector, cache, rows, among(fresh))))
    return {way: 100 * np.array(each) for way, each in found.items()}


def _print(results: list[dict[str, np.ndarray]]) -> None:
    """The mean of these corpora, and the gain over random rows with its standard error."""
    for way in results[0]:
        own_CS2, random_CS2 = (np.array([each[name] for each in results]) for name in (way, "random"))
        gains_CS2 = own_CS2 - random_CS2
        errors_2 = (gains_CS2.var(1, ddof=1).mean(0) / gains_CS2[..., 0].size) ** 0.5
        cells = zip(
            ("covered", "macro-F1"), own_CS2.mean((0, 1)), gains_CS2.mean((0, 1)), errors_2, strict=True
        )
        print(f"  {way:9}", *("{} {:.1f} ({:+.1f} ± {:.1f}) ".format(*cell) for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA)[:9])
    parser.add_argument("--seeds", type=int, default=5)
    options, results = parser.parse_args(), []
    for corpus in options.corpora:
        searched = restricted(*CORPORA[corpus](options.data), 8)[0]
        rows = [searched[at] for at in np.random.default_rng(0).permutation(len(searched))[:_MOST_ROWS]]
        every = Rows.of(rows, sorted({name for _, labels in rows for name in labels}))
        print(f"{corpus}: {len(every):,} rows, {len(every.classes)} classes")
        results.append(measure(every, options.seeds))
        _print(results[-1:])
    print("mean")
    _print(results)


if __name__ == "__main__":
    main()
