"""What a model folder says of the trial that it came from."""

from collections.abc import Mapping

from tuning.record.entries import Search, Trial
from tuning.studies.study import Study
from vhaf.storage.manifest import Provenance


def provenance_of(search: Search, trial: Trial, test: Mapping[str, float]) -> Provenance:
    return Provenance(
        episode=Study.parse(search.study).trained_shape,
        seed=trial.seed,
        episodes=trial.best.episodes,
        data_fingerprint=search.data_fingerprint,
        classes=search.classes,
        metrics={**trial.best.figures(), **test},
    )
