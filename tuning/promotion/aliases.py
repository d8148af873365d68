"""Moves an alias forward to a candidate, or back to its previous holder."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow.entities.model_registry import ModelVersion

from tuning.promotion.candidate import CHECKPOINT_TAG, Candidate, choose_trial
from tuning.promotion.gate import (
    GateRows,
    Side,
    Verdict,
    compare_on_new_classes,
    compare_on_rows,
    refusal_for_lost_classes,
    refusal_for_missed_complaints,
)
from tuning.promotion.packaging import verify
from tuning.promotion.registry import Registry, changing, has_classes
from tuning.record.entries import Promotion, now
from tuning.record.lock import InUse
from tuning.record.record import Record
from tuning.record.split import read_test_rows
from tuning.terminal import say
from tuning.tracking.mirror import synchronised
from tuning.tracking.store import Store
from vhaf.errors import InputError, VhafError


def promote(
    record: Record,
    number: int | None,
    name: str,
    alias: str,
    support: dict[str, Any] | None,
    rows: GateRows | None = None,
    *,
    force: bool,
) -> None:
    choose_trial(record, number)
    store = Store.in_use(record.links.tracking_uri)
    with suppress(InUse), synchronised(record.folder) as (synced, _):  # a running search mirrors itself
        record = synced
    with changing(store, name) as registry, tempfile.TemporaryDirectory(prefix="vhaf-promote-") as scratch:
        candidate = Candidate.chosen(record, number, support, Path(scratch))
        record, trial = candidate.record, candidate.trial
        if record.links.tracking_uri != str(store) or trial.number not in record.links.trial_runs:
            raise VhafError(f"the running search has not yet put trial {trial.number} into MLflow at {store}")
        version, holder = candidate.registered(registry), registry.holder(alias)
        if version and holder and int(version.version) == int(holder.version):
            say(f"Trial {trial.number} is already models:/{name}@{alias}, as version {version.version}")
            if rows:
                _look_back(candidate, int(holder.version), registry, alias, rows)
            return
        is_new, version = version is None, version or candidate.register(registry)
        say(f"Trial {trial.number} is version {version.version} of {name!r} in MLflow at {store}")
        try:
            verify(store, registry.uri(version), has_classes=has_classes(version))
        except VhafError:
            if is_new:  # or every later promotion of this checkpoint would find the broken version
                registry.client.delete_model_version(name, version.version)
            raise
        say("It loads and predicts in a fresh process")
        verdict = refusal_for_missed_complaints(candidate.folder) or _judge(candidate, holder, registry, rows)
        for line in verdict.lines:
            say(line)
        decision = "promoted" if verdict.passes else "forced" if force else "refused"
        _tag(registry, version, holder, alias, decision, verdict)
        if decision != "refused":
            if holder:
                registry.remember_holders(alias, [*registry.earlier_holders(alias), int(holder.version)])
            registry.client.set_registered_model_alias(name, alias, version.version)
        record.add_promotion(
            Promotion(
                trial=trial.number,
                checkpoint=str(trial.best.checkpoint),
                tracking_uri=str(store),
                name=name,
                version=int(version.version),
                alias=alias,
                decision=decision,
                reason=verdict.reason,
                figures=verdict.figures,
                at=now(),
            )
        )
    if decision == "refused":
        stays = f"stays on version {holder.version}" if holder else "is not given"
        raise VhafError(f"refused: {verdict.reason}. {alias!r} {stays}; --force overrides")
    say(f"models:/{name}@{alias} is now version {version.version} ({decision}: {verdict.reason})")


def _look_back(candidate: Candidate, version: int, registry: Registry, alias: str, rows: GateRows) -> None:
    """Compares the holder with the one before it, and moves nothing."""
    versions = registry.versions()
    if not (
        earlier := [each for each in registry.earlier_holders(alias) if each in versions and each != version]
    ):
        say("The alias had no holder before it, so there is nothing to compare; `vhaf score` scores it alone")
        return
    verdict = _judge(candidate, versions[earlier[-1]], registry, rows)
    say("\n".join([*verdict.lines, f"Against the previous holder, version {earlier[-1]}: {verdict.reason}"]))
    if not verdict.passes:
        say("The alias stays; `vhaf rollback` gives it back")


def _judge(
    candidate: Candidate, holder: ModelVersion | None, registry: Registry, rows: GateRows | None
) -> Verdict:
    if holder is None:
        return Verdict(True, "the alias had no holder")
    try:
        new = Side(candidate.folder, candidate.support)
        old = Side(registry.model_folder(holder), registry.support_set(holder))
        if refusal := refusal_for_lost_classes(new, old):
            return refusal
        if candidate.support and not rows and holder.tags.get(CHECKPOINT_TAG) == candidate.checkpoint:
            return Verdict(True, "it has the holder's weights, and another support set")
        if (
            not rows
            and holder.tags.get(CHECKPOINT_TAG) == candidate.unrefitted_checkpoint != candidate.checkpoint
        ):
            return Verdict(True, "it is the holder's checkpoint, refitted on all rows")
        record = candidate.record
        if not (candidate.known_classes or rows):
            return compare_on_new_classes(new.folder, old.folder, record.validation())
        rows = rows or GateRows(read_test_rows(record.folder, candidate.known_classes), None)
        return compare_on_rows(new, old, rows)
    except InputError as error:
        return Verdict(False, f"it cannot be compared with the holder: {error}")


def _tag(
    registry: Registry,
    version: ModelVersion,
    holder: ModelVersion | None,
    alias: str,
    decision: str,
    verdict: Verdict,
) -> None:
    tags = {"decision": decision, "reason": verdict.reason, "alias": alias}
    tags |= {"against_version": str(holder.version)} if holder else {}
    tags |= {name: f"{value:.5f}" for name, value in verdict.figures.items()}
    for stale in {key for key in version.tags if key.startswith("gate.")} - {f"gate.{name}" for name in tags}:
        registry.client.delete_model_version_tag(registry.name, version.version, stale)
    for name, value in tags.items():
        registry.client.set_model_version_tag(registry.name, version.version, f"gate.{name}", value)


def roll_back(store: Store, name: str, alias: str) -> None:
    with changing(store, name) as registry:
        current, versions = int(registry.find(f"@{alias}").version), registry.versions()
        earlier = [number for number in registry.earlier_holders(alias) if number in versions]
        while earlier and earlier[-1] == current:  # left by a move that was cut short
            earlier.pop()
        if not earlier:
            raise VhafError(f"models:/{name}@{alias} had no holder before version {current}")
        previous = versions[earlier.pop()]
        verify(store, registry.uri(previous), has_classes=has_classes(previous))
        registry.client.set_registered_model_alias(name, alias, previous.version)
        registry.remember_holders(alias, earlier)
        registry.client.set_model_version_tag(
            name, str(current), "gate.rolled_back", f"{alias} to {previous.version}"
        )
    say(f"models:/{name}@{alias} is version {previous.version} again, in place of version {current}")
