"""A configuration as a study trains it: the same in a search, in `vhaf train` and in the benchmarks."""

from collections.abc import Mapping
from typing import Any

from scipy.stats import qmc

from tuning.studies.study import Study
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeSampler
from vhaf.episodic.detector import Detector
from vhaf.episodic.training import Trainer
from vhaf.models import head_class
from vhaf.models.head import ThresholdSetting


def threshold_settings(study: Study, params: Mapping[str, Any]) -> list[ThresholdSetting]:
    """The configuration's own, the paper's or the nearest allowed, and others spread over the ranges."""
    model, count = params["model"], study.evaluation.threshold_settings
    active = head_class(model).active_threshold_params(params)
    dimensions = {name: found for name, found in study.tuned_in_trial(model).items() if name in active}
    if not dimensions:
        return []
    paper = study.search_space.paper_values(model, study.episode)
    settings = [
        {name: params[name] for name in dimensions},
        {name: dimension.nearest(paper[name]) for name, dimension in dimensions.items()},
    ]
    for point in qmc.Halton(len(dimensions), scramble=False).random(count).tolist():
        settings.append({name: dimensions[name].at(at) for name, at in zip(dimensions, point, strict=True)})
    fixed = {name: params[name] for name in active}
    distinct = {tuple(setting.values()): fixed | setting for setting in settings}
    return list(distinct.values())[:count]


def trainer_for(
    study: Study, detector: Detector, train: Corpus, seed: int, *, tune_thresholds: bool = True
) -> Trainer:
    return Trainer(
        detector,
        EpisodeSampler(train, study.episode, "train", seed),
        horizon=study.asha.max_episodes,
        thresholds=threshold_settings(study, detector.config.params()) if tune_thresholds else (),
    )
