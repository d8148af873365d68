"""Labels pieces on Ray Data. The same command again does those that have no output yet."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import ray
import ray.data

from tuning.cluster.nodes import Cluster
from tuning.cluster.plan import Plan
from tuning.cluster.probe import check_nodes
from tuning.driver.signals import Interruption
from tuning.record.entries import Entry
from tuning.record.folder import PARTIAL
from tuning.serving.pieces import Job, Labeller, pieces_of
from tuning.terminal import say
from vhaf.errors import InputError, VhafError
from vhaf.export.recipe import ClassifierRecipe
from vhaf.export.runtime import is_export
from vhaf.storage.hashing import hash_json

_PLAN = "_vhaf.json"  # readers of a folder of tables skip names like this
_AUTOSCALED_WORKERS = 16


class _Begun(Entry):
    fingerprint: str
    rows: dict[str, int]  # of each file


def label_files(
    job: Job, files: dict[str, int], recipe: ClassifierRecipe, interruption: Interruption, *, exact: bool
) -> None:
    begun, present = _begin(job, files, recipe, exact), job.target.files()
    pieces = list(pieces_of(begun.rows))
    wanted = [piece for piece in pieces if job.output_name(piece["file"], piece["start"]) not in present]
    say(f"{sum(begun.rows.values()):,} rows in {len(pieces):,} pieces, of which {len(wanted):,} are left")
    for name in present:
        if name.rpartition("/")[2].startswith(PARTIAL):
            job.target.delete(name)
    if wanted:
        _run(job, wanted, recipe, interruption, exact)
    say(f"The labelled tables are in {job.target}")


def _begin(job: Job, files: dict[str, int], recipe: ClassifierRecipe, exact: bool) -> _Begun:
    asked = [recipe.fingerprint(), files, job.options.model_dump(), asdict(job.labelling), job.suffix, exact]
    fingerprint = hash_json(asked)
    if job.target.exists(_PLAN):
        if (begun := _Begun.read(job.target, _PLAN)).fingerprint != fingerprint:
            raise InputError(
                f"--out: {job.target} was begun with another model, input or flags; give a new folder"
            )
        return begun
    if job.target.size("") is not None or job.target.files():
        raise InputError(f"--out: {job.target} holds other files; give a new or empty folder")
    with ThreadPoolExecutor(8) as pool:  # this also finds a broken row before any node is paid for
        begun = _Begun(
            fingerprint=fingerprint, rows=dict(zip(files, pool.map(job.count, files), strict=True))
        )
    begun.write(job.target, _PLAN)
    return begun


def _run(
    job: Job,
    pieces: list[dict[str, object]],
    recipe: ClassifierRecipe,
    interruption: Interruption,
    exact: bool,
) -> None:
    cluster = Cluster.find()
    interruption.listen()
    on_gpu = cluster.offers_gpus() and not is_export(recipe.folder)
    plan = Plan(cpus=1, gpus=int(on_gpu), concurrent=len(pieces), autoscaling=cluster.grows(), wait=0)
    if not (most := min(len(pieces), max(plan.slots(cluster.nodes), _AUTOSCALED_WORKERS * plan.autoscaling))):
        raise InputError(f"no node of {cluster} has {plan.need}")
    check_nodes(cluster, plan, job.target)
    is_in_torch = on_gpu or exact or job.labelling.explain or is_export(recipe.folder)
    model = recipe.folder if is_in_torch else recipe.prepared(lambda: None) or recipe.folder
    say(f"Resources: {cluster}; up to {most} workers, each with {plan.need}")
    cluster.start()
    interruption.listen()
    contents = ray.put(
        {path.relative_to(model).as_posix(): path.read_bytes() for path in model.rglob("*") if path.is_file()}
    )
    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    labelled = ray.data.from_items(pieces, override_num_blocks=len(pieces)).map(
        Labeller,
        fn_constructor_args=(job, recipe, [contents]),  # in a list, or Ray Data would copy it
        fn_constructor_kwargs={"on_gpu": on_gpu, "exact": exact},
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=most, max_tasks_in_flight_per_actor=1),
        num_cpus=plan.cpus,
        num_gpus=plan.gpus,
    )
    try:
        for done, _ in enumerate(labelled.iter_batches(batch_size=None, prefetch_batches=0), 1):
            say(f"  {done:,} of {len(pieces):,}")
    except ray.exceptions.RayError as error:
        last_line = str(error).strip().rpartition("\n")[2]
        raise VhafError(f"a worker failed: {last_line}. The same command goes on from here") from None
