"""`vhaf train`."""

import json
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from tuning.commands.options import (
    Added,
    Assignments,
    Data,
    Force,
    Json,
    StudyName,
    default_study,
    named_study,
    study_with_flags,
)
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import say
from vhaf.errors import InputError


@with_read_flags
def train(
    study_name: StudyName = None,
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.", show_default=False)],
    data: Data = None,
    added: Added = None,
    assignments: Assignments = None,
    refit: Annotated[
        bool,
        typer.Option("--refit", help="On own classes: test it, then train on all rows, as a search does."),
    ] = False,
    force: Force = False,
    as_json: Json = False,
    read: ReadFlags,
) -> None:
    """Train one configuration, without Ray: the study's first model at its paper's values, or as --set."""
    import torch

    from tuning.tasks import task_type
    from tuning.tasks.settling import needs_multilingual
    from tuning.tasks.single import train_one
    from vhaf.outputs import check_free
    from vhaf.prediction.manifest import model_files, read_manifest

    name, reason = named_study(study_name) or default_study(torch.cuda.is_available())
    study = study_with_flags(name, assignments, read, data=data, added=added or None)
    if refit and not study.kind.knows_classes:
        raise InputError(f"--refit is for your own classes, and {name} trains on episodes; use the study own")
    check_free(out.expanduser(), force, model_files)
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        say(f"Study {name}{reason}")
        task = task_type(study).load(study)
        task = task.settled(multilingual=needs_multilingual(task))
        for note in task.notes:
            say(f"Data: {note}")
        best = train_one(task, out.expanduser(), force, refit=refit)
    metrics = read_manifest(out.expanduser()).provenance.metrics
    if as_json:
        print(json.dumps(metrics))
        return
    if refit:
        f1, margin = metrics["test_f1"], metrics["test_f1_margin"]
        say(f"Test macro-F1 before the refit: {f1:.1%} ± {100 * margin:.1f}")
    trained = f"{best.episodes} {study.kind.unit}{' and the refit' * refit}"
    say(f"Saved the weights after {trained}, validation {best.describe_scores()}, in {out}")
    if study.kind.knows_classes:
        say(f"Next: {shlex.join(['vhaf', 'score', str(out), 'HELD-OUT.csv'])}")
    elif isinstance(study.data, str):
        say(f"Next: {shlex.join(['vhaf', 'evaluate', str(out), '--data', study.data])}")
