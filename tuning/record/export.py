"""A recorded trial's best checkpoint as a model."""

from collections.abc import Callable, Mapping

from tuning.record.entries import Search, Trial
from tuning.record.folder import Folder
from tuning.record.record import trial_folder
from tuning.record.weights import read_weights
from tuning.studies.inputs import sources_for
from tuning.studies.study import Study
from vhaf.augmentation.candidates import Candidates, Prompt
from vhaf.config import Config
from vhaf.detector import Detector
from vhaf.encoder.source import ModelSource
from vhaf.errors import InputError
from vhaf.hardware import Hardware
from vhaf.model_folder import Provenance


def restore(
    folder: Folder,
    trial: Trial,
    find: Callable[[str], ModelSource],
    hardware: Hardware,
    candidates: Mapping[Prompt, Candidates] | None = None,
) -> Detector:
    if not (name := trial.best.checkpoint):
        raise InputError(f"the checkpoints of trial {trial.number} were deleted by `vhaf prune`")
    detector = Detector(
        Config.from_params(trial.kept_params),
        sources_for(trial.params, find),
        hardware,
        candidates=candidates,
    )
    detector.load_trainable(read_weights(trial_folder(folder, trial.number), name))
    return detector


def provenance_of(search: Search, trial: Trial, test: Mapping[str, float]) -> Provenance:
    study = Study.parse(search.study)
    return Provenance(
        episode=study.episode,
        seed=trial.seed,
        episodes=trial.best.episodes,
        data_fingerprint=search.data_fingerprint,
        classes=search.classes,
        metrics={**trial.best.figures(), **test},
    )
