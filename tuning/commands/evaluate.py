"""`vhaf evaluate`."""

import json
from functools import partial
from typing import Annotated, Literal

import typer

from tuning.commands.options import DATA_HELP, Json, Model
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import complain, say
from vhaf.errors import InputError


@with_read_flags
def evaluate(
    model: Model,
    *,
    data: Annotated[str, typer.Option("--data", metavar="DATA", help=DATA_HELP, show_default=False)],
    split: Literal["train", "val", "test"] = "test",
    ways: Annotated[
        int | None, typer.Option(min=2, help="Classes in an episode. Default: as in training.")
    ] = None,
    shots: Annotated[
        int | None, typer.Option(min=1, help="Examples of each. Default: as in training.")
    ] = None,
    queries: Annotated[
        int | None, typer.Option(min=1, help="Queries of each. Default: as in training.")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, max=100_000)] = 600,
    as_json: Json = False,
    read: ReadFlags,
) -> None:
    """Score a model on fixed episodes: macro AUC and F1 with 95% intervals."""
    from tuning.worker.label_words import candidates_for
    from vhaf.compute.hardware import Hardware
    from vhaf.data.dataset import load_split
    from vhaf.data.episodes import EpisodeSampler
    from vhaf.data.options import ReadOptions
    from vhaf.metrics import evaluation
    from vhaf.prediction.manifest import locate, read_manifest
    from vhaf.prediction.model_folder import load_model

    folder = locate(model).folder
    provenance = read_manifest(folder).provenance
    if not provenance.episode:
        raise InputError(f"{model} knows its own classes and runs no episodes; use vhaf score MODEL FILE")
    given = {"ways": ways, "shots": shots, "queries": queries}
    shape = provenance.episode.model_copy(update={name: count for name, count in given.items() if count})
    corpus = load_split(data, split, shape, ReadOptions.parse(read, "read"), provenance.classes)
    sampler = EpisodeSampler(corpus, shape, split)
    if seen := sorted(set(corpus.classes) & set(provenance.classes["train"])):
        complain(f"warning: the model was trained on {len(seen)} of these classes, such as {seen[0]!r}")
    detector = load_model(folder, Hardware.detect())
    if mlm := detector.label_writer.mlm:
        detector.label_writer.find = partial(candidates_for, mlm=mlm, hardware=detector.hardware)
    scored = evaluation.evaluate(detector, sampler.first(episodes), corpus)
    if as_json:
        print(json.dumps({**scored.figures(), "split": split, **shape.model_dump(), "episodes": episodes}))
    else:
        say(f"{shape}, {episodes} {split} episodes: AUC {scored.auc}, F1 {scored.f1}")
