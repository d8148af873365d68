"""`vhaf train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tuning.commands.options import Assignments, Data, StudyName, default_study, named_study, study_with_flags
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import say


@with_read_flags
def train(
    study_name: StudyName = None,
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.", show_default=False)],
    data: Data = None,
    assignments: Assignments = None,
    read: ReadFlags,
) -> None:
    """Train one configuration, without Ray: the study's first model at its paper's values, or as --set."""
    import torch

    from tuning.studies.inputs import PretrainedModels, load_data
    from tuning.studies.single import train_one
    from vhaf.model_folder import check_free

    name, reason = named_study(study_name) or default_study(torch.cuda.is_available())
    study = study_with_flags(name, assignments, read, data=data)
    check_free(out.expanduser())
    say(f"Study {name}{reason}")
    dataset = load_data(study)
    for note in dataset.notes:
        say(f"Data: {note}")
    best = train_one(study, dataset, PretrainedModels.fetch(study), out.expanduser())
    say(f"Saved the weights after {best.episodes} episodes, validation AUC {best.val_auc:.4f}, in {out}")
    if isinstance(study.data, str):
        say(f"Next: {shlex.join(['vhaf', 'evaluate', str(out), '--data', study.data])}")
