"""The first rung trains nothing: each candidate encoder is scored frozen."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

from tuning.driver.launch import Launch
from tuning.record.entries import Trial, now
from tuning.record.record import Record
from tuning.record.weights import best_checkpoint
from tuning.studies.portfolio import first_configurations
from tuning.terminal import say
from tuning.worker.jobs import score_untrained


def score_frozen(launch: Launch, record: Record, encoders: Collection[str]) -> None:
    """With and without refinement, as the space has it. What the record has is not scored again."""
    study, depths = launch.study, launch.pretrained.depths
    first, known = first_configurations(study, depths)[0], [trial.params for trial in record.search.frozen]
    new: list[Trial] = []
    for encoder, refinement in product(encoders, study.choices("refinement") or [False]):
        like = first | {"encoder": encoder, "refinement": refinement}
        if (params := launch.task.untrained_params(like, depths[encoder])) not in known:
            known.append(params)
            new.append(Trial(number=-1, params=params, seed=study.seed, role="untrained", started=now()))
    if not new:
        return
    say("Scoring the encoders with no training")
    for _, scored in launch.run(record, partial(score_untrained, launch.task, record.folder), new):
        record.update_search(frozen=[*record.search.frozen, scored])
        refined = " with refinement" * _is_refined(scored.params)
        say(f"  {scored.params['encoder']}{refined}: validation {scored.best.describe_scores()}")


def promising_encoders(launch: Launch, record: Record) -> list[str]:
    """The incumbent's, and each other that was scored and that the best is not shown to beat."""
    encoders, best = launch.study.choices("encoder"), record.search.untrained
    if not (launch.study.kind.keeps_incumbent and best):
        return encoders
    lead_over = partial(launch.task.lead, best_checkpoint(record.folder, best))
    near = {
        trial.params["encoder"]
        for trial in record.search.frozen
        if trial is best or not lead_over(best_checkpoint(record.folder, trial)).is_shown
    }
    return [name for name in encoders if name in near or name == encoders[0]]


def floors(launch: Launch, frozen: Sequence[Trial]) -> dict[bool, float] | None:
    """The score for ASHA to hold a trial against, by whether it has refinement."""
    study = launch.study
    if not (study.kind.prunes_below_untrained and study.asha.rungs):
        return None
    rivals = frozen if study.ships == "better" else ()
    return {
        kind: max((each.best.score for each in rivals if _is_refined(each.params) == kind), default=0)
        for kind in (False, True)
    }


def _is_refined(params: Mapping[str, Any]) -> bool:
    return bool(params.get("refinement"))
