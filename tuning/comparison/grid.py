"""The rows and columns that a study asks to compare."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from tuning.studies.overrides import override
from tuning.studies.study import Study
from vhaf.data.episodes import EpisodeShape
from vhaf.errors import InputError
from vhaf.models import HEADS
from vhaf.settings import unknown


@dataclass(frozen=True)
class Method:
    name: str
    model: str
    study: Study  # narrowed to this method

    def params(self, shape: EpisodeShape, depths: Mapping[str, int]) -> dict[str, Any]:
        """What `vhaf train` would train."""
        return self.study.search_space.complete(self.model, {}, shape, depths)


def methods_of(study: Study) -> list[Method]:
    """Each model, followed by its variants."""
    methods, models = [], study.search_space.models
    for model in dict.fromkeys(study.compare.models or models):
        if model not in models:
            raise InputError(f"compare.models: {unknown('model', model, models)}, or add it to space.model")
        methods.append(_method(study, model, {"model": model}))
        variants = study.compare.variants.items()
        methods += [_method(study, name, values) for name, values in variants if values["model"] == model]
    return methods


def _method(study: Study, name: str, values: Mapping[str, Any]) -> Method:
    model, written = values["model"], {"task": study.task, "space": deepcopy(study.space)}
    allowed = ["model", *HEADS[model].Params.names(), *study.kind.config.Common.names()]
    try:
        for key, value in values.items():
            if key not in allowed:
                raise InputError(unknown("parameter", key, allowed))
            if isinstance(value, list | dict):
                raise InputError(f"{key}: give one value")
            if key in study.tuned_in_trial(model):
                raise InputError(f"each run chooses {key} from the range in space; fix it there")
            override(written, key, value)
        return Method(name, model, Study.parse(study.model_dump() | written))
    except InputError as error:
        raise InputError(f"compare.variants.{name}: {error}") from None


def reference_of(study: Study, methods: list[Method]) -> str:
    """The method that the others are tested against: the first, unless the study names one that runs."""
    names, wanted = [method.name for method in methods], study.compare.against
    if wanted is not None and wanted not in (known := [*HEADS, *study.compare.variants]):
        raise InputError(f"compare.against: {unknown('method', wanted, known)}")
    return wanted if wanted in names else names[0]


def seeds_of(study: Study) -> range:
    return range(study.seed, study.seed + study.compare.seeds)


def column_studies(study: Study, runs: int) -> list[Study]:
    """One for each data set and shape, with no rung, time limit or rerun."""
    named: list[str | dict[str, str]] = [*dict.fromkeys(study.compare.datasets)]
    shapes = study.compare.shapes or [(study.episode.ways, study.episode.shots)]
    shared = study.model_dump(exclude={"confirmation"})
    asha = study.asha.model_dump(exclude_unset=True)  # a task may choose what the study leaves open
    shared |= {"budget": {"trials": runs}, "asha": asha | {"min_steps": study.asha.max_steps}}
    return [
        Study.parse(shared | {"data": data, "episode": shared["episode"] | {"ways": ways, "shots": shots}})
        for data in named or [study.data]
        for ways, shots in dict.fromkeys(shapes)
    ]
