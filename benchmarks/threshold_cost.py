"""What 16 threshold settings add to a VHAF trial: the same steps with and without them, taking turns.

python benchmarks/threshold_cost.py STUDY [--data DATA] [--set KEY=VALUE]…
"""

import argparse
import time
from functools import partial

from tuning.studies.files import load_study
from tuning.studies.inputs import PretrainedModels, sources_for
from tuning.tasks.episodes import EpisodeTask, trainer_for
from vhaf.compute.hardware import Hardware
from vhaf.data.episodes import EpisodeSampler
from vhaf.encoder.cache import EncoderCache
from vhaf.models.config import EpisodeConfig
from vhaf.models.detector import Detector


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--data")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--steps", type=int, default=4)
    options = parser.parse_args()
    study = load_study(options.study, options.set, {"data": options.data, "model": "vhaf"})
    dataset, pretrained = EpisodeTask.load(study).dataset, PretrainedModels.fetch(study)
    params = study.search_space.complete("vhaf", {}, study.episode, pretrained.depths)
    sources, cache = (
        sources_for(params, pretrained.sources.__getitem__),
        EncoderCache(study.resources.cache_gb),
    )
    build = partial(Detector, EpisodeConfig.from_params(params), sources, Hardware.detect(), cache=cache)
    trainers = {
        tuned: trainer_for(study, build(), dataset.train, 0, tune_thresholds=tuned) for tuned in (False, True)
    }
    validation = EpisodeSampler(dataset.val, study.episode, "val").first(study.evaluation.val_episodes)
    size, seconds = params["episodes_per_update"], {False: 0.0, True: 0.0}
    updates = study.asha.episodes_per_step // size
    warm_up = trainer_for(
        study, build(), dataset.train, 0
    )  # fills the cache, so that neither side pays for it
    warm_up.step(options.steps * updates * size, validation, dataset.val)
    for turn in range(options.steps * (updates + 1)):
        for tuned in (False, True) if turn % 2 else (True, False):
            started = time.perf_counter()
            if turn % (updates + 1) < updates:
                trainers[tuned].train(size)
            else:
                trainers[tuned].validate(validation, dataset.val)
            seconds[tuned] += time.perf_counter() - started
    added = seconds[True] / seconds[False] - 1
    print(f"{seconds[False]:.1f} s without, {seconds[True]:.1f} s with: {added:+.1%}")


if __name__ == "__main__":
    main()
