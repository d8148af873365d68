"""Labels pieces on Ray Data. The same command again does those that have no output yet."""

import logging
import pickle
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import ray
import ray.data

from tuning.cluster.nodes import Cluster
from tuning.cluster.plan import Plan
from tuning.cluster.probe import check_nodes
from tuning.driver.signals import Interruption
from tuning.record.entries import Entry
from tuning.record.folder import PARTIAL_NAME
from tuning.serving.pieces import PIECE_NAME, PIECE_ROWS, Job, Labeller
from tuning.terminal import say
from vhaf.errors import InputError, VhafError
from vhaf.outputs import check_replacing
from vhaf.prediction.export.recipe import ClassifierRecipe, files_of
from vhaf.prediction.export.runtime import is_export
from vhaf.storage import hash_json

_PLAN = "_vhaf.json"  # readers of a folder of tables skip names like this
_AUTOSCALED_WORKERS = 16


class _Begun(Entry):
    fingerprint: str


def label_files(
    job: Job,
    sizes: dict[str, int],
    rows: dict[str, int],
    recipe: ClassifierRecipe,
    interruption: Interruption,
    *,
    exact: bool,
    force: bool,
) -> None:
    """`sizes` and `rows` are those of each file."""
    _begin(job, sizes, recipe, exact, force)
    present, starts = job.target.files(), {file: range(0, count, PIECE_ROWS) for file, count in rows.items()}
    wanted = {
        file: left
        for file, own in starts.items()
        if (left := [start for start in own if job.output_name(file, start) not in present])
    }
    pieces, left_over = (sum(map(len, each.values())) for each in (starts, wanted))
    say(f"{sum(rows.values()):,} rows in {pieces:,} pieces, of which {left_over:,} are left")
    for name in present:
        if PARTIAL_NAME.match(name.rpartition("/")[2]):
            job.target.delete(name)
    if wanted:
        _run(job, wanted, recipe, interruption, exact)
    say(f"The labelled tables are in {job.target}")


def _begin(job: Job, sizes: dict[str, int], recipe: ClassifierRecipe, exact: bool, force: bool) -> None:
    """A folder that the same command began is resumed. That of another command is replaced only by force."""
    asked = [recipe.fingerprint(), sizes, job.options.model_dump(), asdict(job.labelling), job.suffix, exact]
    begun = _Begun(fingerprint=hash_json(asked))
    if (is_begun := job.target.exists(_PLAN)) and _Begun.read(job.target, _PLAN) == begun:
        return
    if not is_begun and job.target.size("") is not None:
        raise InputError(f"--out: {job.target} is a file; give a folder")
    if is_begun or job.target.files():
        names = job.target.files().keys() - {_PLAN}
        present = {name for name in names if not PARTIAL_NAME.match(name.rpartition("/")[2])}
        pieces = {name for name in present if is_begun and PIECE_NAME.fullmatch(name)}
        other = f"{job.target}, begun with another model, input or flags," if is_begun else job.target
        check_replacing(other, force, present - pieces)
        for name in pieces:
            job.target.delete(name)
    begun.write(job.target, _PLAN)


def _cut(files: dict[str, Any], job: Job, wanted: dict[str, list[int]]) -> Iterator[dict[str, Any]]:
    for file in files["item"]:
        # Pickled, or Ray Data would give the cells types of its own.
        yield from ({"piece": [pickle.dumps(piece)]} for piece in job.cut(file, wanted[file]))


class _Worker:
    def __init__(self, job: Job, recipe: ClassifierRecipe, files: list[Any], **options: bool) -> None:
        self._labeller = Labeller(job, recipe, ray.get(files[0]), **options)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        name, piece = pickle.loads(row["piece"])
        self._labeller.label(name, piece)
        return {"name": name}


def _run(
    job: Job, wanted: dict[str, list[int]], recipe: ClassifierRecipe, interruption: Interruption, exact: bool
) -> None:
    pieces = sum(map(len, wanted.values()))
    cluster = Cluster.find()
    interruption.listen()
    on_gpu = cluster.offers_gpus() and not is_export(recipe.folder)
    plan = Plan(cpus=1, gpus=int(on_gpu), concurrent=pieces, autoscaling=cluster.grows(), wait=0)
    if not (most := min(pieces, max(plan.slots(cluster.nodes), _AUTOSCALED_WORKERS * plan.autoscaling))):
        raise InputError(f"no node of {cluster} has {plan.need}")
    check_nodes(cluster, plan, job.target)
    is_in_torch = on_gpu or exact or job.labelling.explain or is_export(recipe.folder)
    model = recipe.folder if is_in_torch else recipe.graph() or recipe.folder
    say(f"Resources: {cluster}; up to {most} workers, each with {plan.need}")
    cluster.start()
    interruption.listen()
    contents = ray.put({name: (model / name).read_bytes() for name in files_of(model)})
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.target_max_block_size = 1  # a piece is a block, and goes on as soon as it is cut
    # With one piece in flight each, busy workers would never reach Ray's own threshold for adding one.
    context.autoscaling_config.actor_pool_util_upscaling_threshold = 1
    logging.getLogger("ray.data").setLevel(logging.WARNING)
    logging.getLogger("ray.data._internal.progress").setLevel(logging.ERROR)  # it warns that bars are off
    at_once = max(1, min(most, plan.slots(cluster.nodes)))
    labelled = (
        ray.data.from_items(list(wanted), override_num_blocks=len(wanted))
        .map_batches(
            partial(_cut, job=job, wanted=wanted),
            batch_size=None,
            compute=ray.data.TaskPoolStrategy(size=min(most, len(wanted))),
            num_cpus=0,  # the workers hold every core
        )
        .map(
            _Worker,
            fn_constructor_args=(job, recipe, [contents]),  # in a list, or Ray Data would copy it
            fn_constructor_kwargs={"on_gpu": on_gpu, "exact": exact},
            compute=ray.data.ActorPoolStrategy(
                min_size=at_once, max_size=most, max_tasks_in_flight_per_actor=1
            ),
            num_cpus=plan.cpus,
            num_gpus=plan.gpus,
        )
    )
    try:
        for done, _ in enumerate(labelled.iter_batches(batch_size=1, prefetch_batches=0), 1):
            say(f"  {done:,} of {pieces:,}")
    except ray.exceptions.RayError as error:
        last_line = str(error).strip().rpartition("\n")[2]
        raise VhafError(f"a worker failed: {last_line}. The same command goes on from here") from None
