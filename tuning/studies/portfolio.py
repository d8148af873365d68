"""The settings to try first: those that together came nearest to the best on recorded grids."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import search_spaces
from tuning.studies.study import Study

FILE = Path(search_spaces.__file__).with_name("portfolio.json")
# The grids do not vary it, and it won on each corpus.
_PREFERRED = {"refinement": True}

Setting = dict[str, Any]  # with `frozen_share` in place of `frozen_layers`, so that it fits any encoder


def first_configurations(
    study: Study, depths: Mapping[str, int], portfolio: Sequence[Setting] | None = None
) -> list[dict[str, Any]]:
    """The best known setting with each encoder in turn, and then the other settings.

    Each is as near as the study's space allows. A model that the portfolio lacks starts from its defaults.
    """
    space, shape = study.search_space, study.episode
    portfolio = json.loads(FILE.read_bytes())["settings"] if portfolio is None else portfolio
    applies = study.trained_shape and study.first != "papers"  # it was learnt on episodes
    settings = [_PREFERRED | each for each in portfolio if applies and each["model"] in space.models]
    started = {each["model"] for each in settings} if study.first == "portfolio" else set()
    settings += [{"model": model} for model in space.models if model not in started]

    def configuration(setting: Setting) -> dict[str, Any]:
        if "frozen_share" in setting:
            depth = depths[space.nearest(setting, shape, depths)["encoder"]]
            setting = setting | {"frozen_layers": round(setting["frozen_share"] * depth)}
        return space.nearest(setting, shape, depths)

    first, *others = map(configuration, settings)
    encoders = (name for name in space.extremes(first["model"], "encoder", shape) if name != first["encoder"])
    return [first, *(configuration(settings[0] | {"encoder": name}) for name in encoders), *others]
