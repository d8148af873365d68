"""How configurations compare over further seeds, once the luck of a single run is averaged out."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import stats

from tuning.record.entries import Trial, ranked
from tuning.record.record import Record
from vhaf.training.steps import LABELS


def confirmation(record: Record) -> list[dict[str, Any]]:
    """Each configuration's mean validation scores, the best first. One working run alone has no spread."""
    runs = defaultdict[tuple[str, int | None], list[Trial]](list)
    for trial in ranked(map(record.trial, record.search.selection.reruns)):
        runs[trial.model, trial.origin].append(trial)
    found: list[dict[str, Any]] = [
        {"model": model, "origin": origin, "trials": [trial.number for trial in own]}
        | {name: _mean([trial.best.measures[name] for trial in own]) for name in own[0].best.measures}
        for (model, origin), own in runs.items()
        if len(own) > 1
    ]
    objective = record.study.objective
    return record.search.selection.contenders or sorted(found, key=lambda each: -each[objective]["mean"])


def _mean(scores: list[float]) -> dict[str, float]:
    return {"mean": float(np.mean(scores)), "margin": stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores)}


def described(record: Record) -> list[str]:
    def line(each: dict[str, Any]) -> str:
        name = (
            f"the paper's setting of {each['model']}" if each["origin"] is None else f"trial {each['origin']}"
        )
        means = (
            f"{label} {each[key]['mean']:.2%} ± {100 * each[key]['margin']:.2f}"
            for key, label in LABELS.items()
            if each.get(key)
        )
        return f"Over {len(each['trials'])} further seeds, {name} has validation {', '.join(means)}"

    return list(map(line, confirmation(record)))
