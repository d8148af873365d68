"""The settings to try first: those that together came nearest to the best on recorded grids."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import search_spaces
from tuning.studies.study import Study

FILE = Path(search_spaces.__file__).with_name("portfolio.json")
_LEADING = 2  # settings before each model gets its turn
# The grids do not vary it, and it won on each corpus.
_PREFERRED = {"refinement": True}

Setting = dict[str, Any]  # with `frozen_share` in place of `frozen_layers`, so that it fits any encoder


def learn(settings: Sequence[Setting], scores: Sequence[Sequence[float]]) -> list[Setting]:
    """`scores` has each corpus's best score of each setting. The next is what the others most lack."""
    regrets = [[(max(own) - score) / max(1 - max(own), 1e-6) for score in own] for own in scores]
    chosen: list[int] = []

    def regret_with(new: int) -> tuple[float, float]:
        return mean(min(own[at] for at in (*chosen, new)) for own in regrets), mean(
            own[new] for own in regrets
        )

    for _ in range(_LEADING):
        chosen.append(min(set(range(len(settings))) - set(chosen), key=regret_with))
    # Every model gets an early trial, since the user's data may suit it better than these corpora did.
    for model in dict.fromkeys(setting["model"] for setting in settings):
        if all(settings[at]["model"] != model for at in chosen):
            chosen.append(
                min((at for at, each in enumerate(settings) if each["model"] == model), key=regret_with)
            )
    chosen.append(min(set(range(len(settings))) - set(chosen), key=regret_with))
    return [settings[at] for at in chosen]


def first_configurations(
    study: Study, depths: Mapping[str, int], portfolio: Sequence[Setting] | None = None
) -> list[dict[str, Any]]:
    """As nearly as the study's space allows. A model that the portfolio lacks starts from its paper."""
    space, found = study.search_space, []
    if study.kind.has_portfolio and study.first != "papers":
        for setting in json.loads(FILE.read_bytes())["settings"] if portfolio is None else portfolio:
            if setting["model"] in space.models:
                depth = depths[space.nearest(setting, study.episode, depths)["encoder"]]
                frozen = {"frozen_layers": round(setting["frozen_share"] * depth)}
                found.append(space.nearest(_PREFERRED | setting | frozen, study.episode, depths))
    started = {params["model"] for params in found} if study.first == "portfolio" else set()
    starts: list[tuple[str, dict[str, str]]] = [(model, {}) for model in space.models if model not in started]
    if not study.kind.has_portfolio:  # the encoder matters more than the model
        model = starts[0][0]
        starts[1:1] = [
            (model, {"encoder": name}) for name in space.extremes(model, "encoder", study.episode)[1:]
        ]
    return found + [space.complete(model, chosen, study.episode, depths) for model, chosen in starts]
