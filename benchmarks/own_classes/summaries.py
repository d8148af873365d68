"""Whether `vhaf summary` finds a planted rise, keeps quiet without one, and covers the true shares.

    python -m benchmarks.own_classes.summaries FILE… --out DIR [--parts power alarms coverage] [--runs 200]

The files have polarities. One MiniLM model is trained on 300 rows of the first, and tags all other rows once;
DIR keeps both. Exports are drawn from those rows, with their real tags. Two worse models are made from the
same tags, by taking some or all of their complaints for praise.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, product
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from vhaf.data.readers import read_rows
from vhaf.data.rows import Rows
from vhaf.metrics.opinion_summary import Counts
from vhaf.metrics.shares import Errors, Share
from vhaf.prediction.opinions import KINDS, TAGS, Opinions, is_kind

LABELLED = 300
KEPT = {"as trained": 1, "finds few": 0.4, "finds none": 0}  # of the complaints that it tags
BEFORE, AFTER, RISEN_MONTHS = 0.04, 0.30, 2
_COMMON = 0.02  # of the rows
_FEWEST_TO_PLANT = 30  # distinct complaints
_REVIEW = 6  # sentences


@dataclass(frozen=True)
class Tagged:
    true_RN: np.ndarray
    tags_RN: np.ndarray

    def keeping(self, share: float, generator: np.random.Generator) -> "Tagged":
        is_lost_RN = is_kind(self.tags_RN, "criticised") & (generator.random(self.tags_RN.shape) >= share)
        return replace(self, tags_RN=np.where(is_lost_RN, TAGS.index("positive"), self.tags_RN))

    def errors(self, rows: np.ndarray | slice = slice(None)) -> Errors:
        return Errors.of(self.true_RN[rows], self.tags_RN[rows])

    def weights(self, is_chosen_R: np.ndarray, share: float) -> np.ndarray:
        """[R]: the chances with which the chosen rows make up this share."""
        return np.where(is_chosen_R, share / is_chosen_R.sum(), (1 - share) / (~is_chosen_R).sum())

    @property
    def complaints_RN(self) -> np.ndarray:
        return is_kind(self.true_RN, "criticised")

    @property
    def plantable(self) -> np.ndarray:
        return np.flatnonzero(self.complaints_RN.sum(0) >= _FEWEST_TO_PLANT)


def _write(rows: Rows, path: Path, sentences: int = 1) -> Path:
    """With so many neighbours in each row, as in a whole review."""
    from vhaf.metrics.tag_errors import true_tags

    tags_RN = true_tags(rows)
    with path.open("w") as file:
        for first in range(0, len(rows), sentences):
            own = slice(first, first + sentences)
            pairs = (pair for tags_N in tags_RN[own] for pair in zip(rows.classes, tags_N, strict=True))
            labels = [f"{name}#{TAGS[tag]}".rstrip("#") for name, tag in pairs if tag >= 0]
            print(json.dumps({"text": " ".join(rows.texts[own]), "labels": labels}), file=file)
    return path


def tagged_rows(files: list[Path], out: Path, settings: list[str], sentences: int) -> tuple[Tagged, Tagged]:
    """The rows that are new to the model, in the files' order, and those that it left out."""
    if not (kept := out / "tags.npz").exists():
        import vhaf
        from vhaf.metrics.answers import new_to
        from vhaf.metrics.serving import left_out_answers
        from vhaf.metrics.tag_errors import predicted_tags, tags_in, true_tags
        from vhaf.models.config import MINILM
        from vhaf.prediction.model_folder import read_fitted

        first, *others = map(read_rows, files)
        out.mkdir(parents=True, exist_ok=True)
        if sentences > 1:
            first, *others = (
                read_rows(_write(each, out / "joined.jsonl", sentences)) for each in (first, *others)
            )
        if not (model := out / "model").exists():
            some = first.where(np.random.default_rng(0).permutation(len(first)) < LABELLED)
            data = _write(some, out / "labelled.jsonl")
            chosen = {"encoder": MINILM, "test_share": 0.02} | dict(each.split("=", 1) for each in settings)
            flags = (f"--set={name}={value}" for name, value in chosen.items())
            command = [sys.executable, "-m", "tuning", "train", "own", f"--data={data}", f"--out={model}"]
            subprocess.run([*command, *flags], check=True, stdout=sys.stderr)
        classifier = vhaf.load(model).classifier()
        rows = new_to(
            [classifier], reduce(add, (each.of_classes(classifier.classes) for each in (first, *others)))
        )
        new = true_tags(rows), predicted_tags(classifier, rows.texts, rows.classes)
        np.savez(kept, *new, *tags_in(left_out_answers(read_fitted(model))))
    arrays = list(np.load(kept).values())
    return Tagged(*arrays[:2]), Tagged(*arrays[2:])


def _places(rows: int, groups: int, periods: int, generator: np.random.Generator) -> np.ndarray:
    return np.stack([generator.integers(groups, size=rows), generator.integers(periods, size=rows)])


def _changes(tags_RN: np.ndarray, places_2R: np.ndarray) -> list[dict[str, Any]]:
    groups, periods = ([f"{each:02}" for each in own] for own in places_2R.tolist())
    aspects = list(map(str, range(tags_RN.shape[1])))
    return Counts(Opinions([""] * len(tags_RN), aspects, tags_RN, groups, periods)).changes()


def power(pool: Tagged, runs: int, generator: np.random.Generator) -> Iterator[str]:
    """In 4 branches and 12 months. A rise is found if one of the first three changes names its aspect and its
    branch, and dates it to within a month."""
    recall_N = (is_kind(pool.tags_RN, "criticised") & pool.complaints_RN).sum(0) / pool.complaints_RN.sum(
        0
    ).clip(1)
    sets = {"half or more": recall_N[pool.plantable] >= 0.5, "fewer": recall_N[pool.plantable] < 0.5}
    yield "complaints found  aspects  model       recall   rows  risen rows   found  as complaints   first"
    for (name, is_in), (model, kept), rows in product(sets.items(), KEPT.items(), (2400, 4800, 9600)):
        found, aspects = [], pool.plantable[is_in]
        for n in np.resize(aspects, runs * is_in.any()):
            own, is_complaint_R = pool.keeping(kept, generator), pool.complaints_RN[:, n]
            places_2R = _places(rows, 4, 12, generator)
            is_risen_R = (places_2R[0] == 0) & (places_2R[1] >= 12 - RISEN_MONTHS)
            usual_R, risen_R = (
                generator.choice(len(own.true_RN), rows, p=own.weights(is_complaint_R, share))
                for share in (BEFORE, AFTER)
            )
            changes = _changes(own.tags_RN[np.where(is_risen_R, risen_R, usual_R)], places_2R)[:3]
            right = [
                each
                for each in changes
                if (each["aspect"], each["group"], each["is_rise"]) == (str(n), "00", True)
                and abs(int(each["since"] or 0) - (12 - RISEN_MONTHS)) <= 1
            ]
            recall = is_kind(own.tags_RN[is_complaint_R, n], "criticised").mean()
            is_complaints = any(each["kind"] == "criticised" for each in right)
            found.append([recall, bool(right), is_complaints, bool(right) and right[0] is changes[0]])
        if found:
            recall, *shares = np.mean(found, 0)
            yield "{:18}{:7}  {:12}{:6.0%}{:7,}{:12}{:8.1%}{:15.1%}{:8.1%}".format(
                name, len(aspects), model, recall, rows, rows * RISEN_MONTHS // 48, *shares
            )


def alarms(pool: Tagged, runs: int, generator: np.random.Generator) -> Iterator[str]:
    """In reviews, neighbouring sentences of the file fall into one group and period together."""
    yield "   rows  groups  periods  drawn as    false alarms"
    shapes = [(1200, 4, 12), (4800, 4, 12), (4800, 1, 52), (4800, 20, 1), (20_000, 10, 24)]
    for (rows, groups, periods), (name, length) in product(shapes, {"rows": 1, "reviews": _REVIEW}.items()):
        raised = []
        for _ in range(runs):
            starts = generator.integers(len(pool.tags_RN), size=rows // length)
            tags_RN = pool.tags_RN[(starts[:, None] + np.arange(length)).ravel() % len(pool.tags_RN)]
            places_2R = _places(len(starts), groups, periods, generator).repeat(length, 1)
            raised.append(bool(_changes(tags_RN, places_2R)))
        yield f"{rows:7,}{groups:8}{periods:9}  {name:10}{np.mean(raised):14.1%}"


def coverage(pool: Tagged, left_out: Tagged, runs: int, generator: np.random.Generator) -> Iterator[str]:
    """The errors are those of 300 rows, drawn anew in each run, or of the model's own left-out rows."""
    is_complaint_R = pool.complaints_RN.max(1)
    as_it_is, thinned = (pool.weights(is_complaint_R, share) for share in (is_complaint_R.mean(), 0.05))
    cases = {  # the chances of the labelled rows, and of the export's
        "as labelled": (as_it_is, as_it_is),
        "own left-out rows": (None, as_it_is),
        "5% complaints in the export": (as_it_is, thinned),
        "5% complaints in the labelled": (thinned, as_it_is),
        "the risen branch": (as_it_is, None),
    }
    yield f"{'':43}covered: complaints{'':27}common complaints"
    yield f"{'model':12}{'case':30}common   rare  praise  mentions   tags  given  width  error  tags' error"
    for (model, kept), (case, (labelled_R, export_R)) in product(KEPT.items(), cases.items()):
        found = defaultdict[str, list[float]](list)
        for run in range(runs):
            own, rows, weights_R = pool.keeping(kept, generator), 4800, export_R
            counts_N = np.ones(pool.true_RN.shape[1], bool)
            if weights_R is None:
                n = pool.plantable[run % len(pool.plantable)]
                rows, weights_R = 200, pool.weights(pool.complaints_RN[:, n], AFTER)
                counts_N = np.arange(len(counts_N)) == n
            errors = (
                left_out.keeping(kept, generator).errors()
                if labelled_R is None
                else own.errors(generator.choice(len(own.true_RN), LABELLED, p=labelled_R))
            )
            drawn_R = generator.multinomial(rows, weights_R)
            tags_K1N = np.array([[drawn_R @ is_kind(own.tags_RN, kind)] for kind in KINDS])
            true_KN = np.array([weights_R @ is_kind(own.true_RN, kind) for kind in KINDS])
            share, tags = (
                Share(*(each[:, 0] for each in own))
                for own in (errors.corrected(tags_K1N, np.array([rows])), Share.of(tags_K1N, np.array(rows)))
            )
            covers_KN, tags_cover_KN = (
                (each.low <= true_KN) & (true_KN <= each.high) for each in (share, tags)
            )
            is_common_N = pool.complaints_RN.mean(0) >= _COMMON
            common_N, is_given_N = counts_N & is_common_N, ~np.isnan(share.mean[2])
            found["common"].extend(covers_KN[2, common_N])
            found["rare"].extend(covers_KN[2, counts_N & ~is_common_N])
            found["praise"].extend(covers_KN[1, counts_N])
            found["mentions"].extend(covers_KN[0, counts_N])
            found["tags"].extend(tags_cover_KN[2, counts_N])
            found["given"].extend(is_given_N[common_N])
            found["width"].extend((share.high - share.low)[2, common_N & is_given_N])
            for name, each in ("error", share), ("tags' error", tags):
                found[name].extend(np.abs(each.mean - true_KN)[2, common_N & is_given_N])
        means = (f"{100 * np.mean(own):.1f}" if own else "-" for own in found.values())
        yield "{:12}{:30}{:>6}{:>7}{:>8}{:>10}{:>7}{:>7}{:>7}{:>7}{:>13}".format(model, case, *means)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parts = ["power", "alarms", "coverage"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--sentences", type=int, default=1, help="in each row")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], help="a setting of the training")
    given = parser.parse_args()
    pool, left_out = tagged_rows(given.files, given.out, given.set, given.sentences)
    print(f"{len(pool.true_RN):,} rows, {pool.true_RN.shape[1]} aspects, {len(pool.plantable)} to plant in")
    for part in given.parts:
        arguments = given.runs, np.random.default_rng(given.seed)
        lines = (
            coverage(pool, left_out, *arguments)
            if part == "coverage"
            else {"power": power, "alarms": alarms}[part](pool, *arguments)
        )
        for line in chain([""], lines):
            print(line, flush=True)


if __name__ == "__main__":
    main()
