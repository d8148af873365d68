"""Whether a candidate answers better than the alias's holder, as both are served, on rows new to both."""

import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import vhaf
from vhaf.compute.hardware import Hardware
from vhaf.data.cells import folded
from vhaf.data.corpus import Corpus
from vhaf.data.notes import quoted, some
from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.metrics.answers import Answers, answers_of, described_complaints, new_to
from vhaf.metrics.estimates import Estimate
from vhaf.metrics.serving import few_shot_answers, left_out_answers
from vhaf.prediction.examples import parse_examples
from vhaf.prediction.manifest import read_manifest
from vhaf.prediction.model import load_on
from vhaf.prediction.model_folder import read_fitted

FEWEST_ROWS = 30
_SUPPORT_SETS = 3  # so that one lucky draw decides nothing
_WORTHWHILE = 0.03  # a difference in F1 that a user would want told


@dataclass(frozen=True)
class Verdict:
    passes: bool
    reason: str
    figures: dict[str, float] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)


def decide(gains: dict[str, Estimate], rows: int) -> tuple[bool, str]:
    """Better is clearly ahead on one F1, and behind on none."""
    if worse := [name for name, gain in gains.items() if gain.mean + gain.margin < 0]:
        return False, f"it is worse in {' and '.join(worse)}"
    better = [name for name, gain in gains.items() if gain.mean - gain.margin > 0]
    if better and (behind := [name for name, gain in gains.items() if gain.mean < 0]):
        return False, f"it is ahead in {' and '.join(better)}, but behind in {' and '.join(behind)}"
    if better:
        return True, f"it is better in {' and '.join(better)}"
    # A margin shrinks with the root of the rows. Four in five tests see a lead of 1.43 margins.
    surest = max(gains.values(), key=lambda gain: max(gain.mean, _WORTHWHILE) / (gain.margin or 1e-9))
    lead = max(surest.mean, _WORTHWHILE)
    if surest.margin * 1.43 < lead:
        return False, f"it cannot be told apart from the holder, though {100 * lead:.0f} points would show"
    needed = 10 * math.ceil(rows * (1.43 * surest.margin / lead) ** 2 / 10)
    return False, (
        f"it cannot be told apart from the holder on {rows:,} rows. About {needed:,} fresh labelled rows, "
        f"given with --data, would show a lead of {100 * lead:.0f} points"
    )


def judged(new: Answers, old: Answers, rows: str) -> Verdict:
    scores = {
        "macro-F1": (new.macro_f1.mean, old.macro_f1.mean),
        "micro-F1": (new.micro_f1.mean, old.micro_f1.mean),
    }
    gains, lines = new.gains_over(old), [f"On {len(new.labels_RN):,} {rows}, with 95% intervals:"]
    for name, mine, theirs in (
        ("pair F1", new.pairs, old.pairs),
        ("complaint F1", new.complaints, old.complaints),
    ):
        if mine and theirs:
            scores[name] = mine.micro_f1.mean, theirs.micro_f1.mean
            gains[name] = mine.gains_over(theirs)["micro-F1"]
    figures: dict[str, float] = {}
    for name, (candidate, holder) in scores.items():
        gain, key = gains[name], re.sub(r"\W", "_", name.lower())
        named = {"candidate": candidate, "holder": holder, "difference": gain.mean, "margin": gain.margin}
        figures |= {f"{key}_{part}": float(value) for part, value in named.items()}
        lines.append(
            f"  {name:{max(map(len, scores))}}  candidate {candidate:.2%}  holder {holder:.2%}  "
            f"difference {100 * gain.mean:+.2f} ± {100 * gain.margin:.2f}"
        )
    for role, answers in ("candidate", new), ("holder", old):
        if answers.complaints:
            found = answers.polarity_figures("")
            figures |= {
                f"complaint_{name}_{role}": found[f"complaint_{name}"] for name in ("precision", "recall")
            }
            lines.append(f"  The {role} {described_complaints(found)}")
    return Verdict(*decide(gains, len(new.labels_RN)), figures, lines)


def compare_on_new_classes(candidate: Path, holder: Path, validation: Corpus) -> Verdict:
    """Both are given the same examples of the validation classes."""
    provenances = {
        "candidate": read_manifest(candidate).provenance,
        "holder": read_manifest(holder).provenance,
    }
    if not ((shape := provenances["candidate"].episode) and provenances["holder"].episode):
        raise InputError("the holder knows its own classes, and the candidate was trained on episodes")
    new, old = (
        few_shot_answers(vhaf.load(folder), validation, shape.shots, _SUPPORT_SETS)
        for folder in (candidate, holder)
    )
    verdict = judged(new, old, f"validation rows, from {shape.shots} examples of each class")
    for role, provenance in provenances.items():
        trained = {name.casefold() for name in provenance.classes["train"]}
        if seen := [name for name in validation.classes if name.casefold() in trained]:
            reason = f"the {role} was trained on {len(seen)} of the validation classes, such as {seen[0]!r}"
            return replace(verdict, passes=False, reason=reason)
    return verdict


class Side(NamedTuple):
    """A registered version, as it answers requests that bring no support set."""

    folder: Path
    support: dict[str, Any] | None

    @property
    def classes(self) -> list[str]:
        fitted = read_manifest(self.folder).own
        own = fitted.classes if fitted else []
        if not self.support:
            return own
        return own + parse_examples(self.support["examples"], self.support.get("descriptions"), own).classes


def refusal_for_missed_complaints(candidate: Path) -> Verdict | None:
    """It holds with no holder too: whoever counted with such a model would think that nobody complains."""
    if not (read_manifest(candidate).own and left_out_answers(read_fitted(candidate)).finds_no_complaints):
        return None
    return Verdict(
        False,
        "it finds hardly any of the complaints in its held-out rows. Search for longer, or label more",
    )


def refusal_for_lost_classes(candidate: Side, holder: Side) -> Verdict | None:
    """No score makes up for a class that the holder's users would never get again."""
    kept = set(map(folded, candidate.classes))
    if not (lost := [quoted(name) for name in holder.classes if folded(name) not in kept]):
        return None
    return Verdict(
        False,
        f"it would lose the classes {some(lost)}, which the holder has. "
        "Search with rows of those classes too, or give examples of them with --support",
    )


@dataclass(frozen=True)
class GateRows:
    rows: Rows
    file: str | None  # None for the test rows of the candidate's search


def compare_on_rows(candidate: Side, holder: Side, given: GateRows) -> Verdict:
    """Over the classes that the rows have. One that only the candidate knows counts against the holder.

    A refitted model has trained on its test rows, so on those both sides answer as before their refit.
    """
    new, old = (
        load_on(Hardware.detect("float32"), *side, as_tested=not given.file).classifier()
        for side in (candidate, holder)
    )
    if old.has_polarity and not new.has_polarity:
        return Verdict(False, "the holder gives each label's polarity, and it does not")
    known = set(map(folded, new.classes + old.classes))
    rows = given.rows.of_classes([name for name in given.rows.classes if folded(name) in known])
    rows = new_to([new, old], rows.where(~rows.is_picked_R))
    where = f"rows of {given.file}" if given.file else "test rows"
    if len(rows) < FEWEST_ROWS or not rows.labels_RN.any():
        raise InputError(
            f"of {len(given.rows):,} {where}, {len(rows):,} are new to both, and it takes {FEWEST_ROWS} "
            "with labels that they know; give fresh labelled rows with --data"
            + ", or search with --warm-start from the holder's search"
            * (not given.file)
        )
    verdict = judged(answers_of(new, rows), answers_of(old, rows), f"{where} that are new to both models")
    if not given.file:
        verdict.lines.append(
            "Both answered as they did before their refit; --data scores them as they are served"
        )
    return verdict
