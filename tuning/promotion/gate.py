"""Whether a candidate is better than the alias's holder, on the same validation episodes."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from vhaf.compute.hardware import Hardware
from vhaf.data.corpus import Corpus
from vhaf.data.episodes import EpisodeSampler
from vhaf.episodic.evaluation import evaluate
from vhaf.errors import InputError
from vhaf.scoring.metrics import Estimate
from vhaf.storage.manifest import read_manifest
from vhaf.storage.model_folder import load_model

EPISODES = 600
_SEED = 1  # not the episodes that chose the candidate, on which it looks better than it is


@dataclass(frozen=True)
class Verdict:
    passes: bool
    reason: str
    figures: dict[str, float] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)


def decide(gains: dict[str, Estimate]) -> tuple[bool, str]:
    """Better is clearly better on one measure, and not clearly worse on the other."""
    if worse := [name for name, gain in gains.items() if gain.mean + gain.margin < 0]:
        return False, f"it is worse in {' and '.join(worse)}"
    if better := [name for name, gain in gains.items() if gain.mean - gain.margin > 0]:
        return True, f"it is better in {' and '.join(better)}"
    return False, "it cannot be told apart from the holder"


def judged(
    scores: dict[str, tuple[Estimate, Estimate]], gains: dict[str, Estimate], lines: list[str]
) -> Verdict:
    """`scores` are the candidate's and the holder's. The table of them follows the `lines`."""
    figures: dict[str, float] = {}
    for name, (mine, theirs) in scores.items():
        gain = gains[name]
        named = {
            "candidate": mine.mean,
            "holder": theirs.mean,
            "difference": gain.mean,
            "margin": gain.margin,
        }
        figures |= {f"{name.lower().replace('-', '_')}_{part}": value for part, value in named.items()}
        lines.append(
            f"  {name:3}  candidate {mine.mean:.4f}  holder {theirs.mean:.4f}  "
            f"difference {gain.mean:+.4f} ± {gain.margin:.4f}"
        )
    return Verdict(*decide(gains), figures, lines)


def compare(candidate: Path, holder: Path, validation: Corpus) -> Verdict:
    provenances = {
        "candidate": read_manifest(candidate).provenance,
        "holder": read_manifest(holder).provenance,
    }
    if not ((shape := provenances["candidate"].episode) and provenances["holder"].episode):
        raise InputError("the holder knows its own classes, and the candidate was trained on episodes")
    episodes = EpisodeSampler(validation, shape, "val", _SEED).first(EPISODES)
    new, old = (evaluate(load_model(folder, Hardware.detect()), episodes) for folder in (candidate, holder))
    gains = {
        "AUC": Estimate.of(new.auc_per_episode - old.auc_per_episode),
        "F1": Estimate.of(new.f1_per_episode - old.f1_per_episode),
    }
    lines = [f"On {EPISODES} fresh validation episodes, {shape}, with 95% intervals:"]
    verdict = judged({"AUC": (new.auc, old.auc), "F1": (new.f1, old.f1)}, gains, lines)
    for role, provenance in provenances.items():
        trained = {name.casefold() for name in provenance.classes["train"]}
        if seen := [name for name in validation.classes if name.casefold() in trained]:
            reason = f"the {role} was trained on {len(seen)} of the validation classes, such as {seen[0]!r}"
            return replace(verdict, passes=False, reason=reason)
    return verdict
