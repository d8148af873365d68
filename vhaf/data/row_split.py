"""Turns the `data` setting into rows to train, validate and test on, all of the same classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from operator import add
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator

from vhaf.data.audit_sheets import Judgement, read_corrections, with_corrections
from vhaf.data.dataset import naming_the_setting
from vhaf.data.limits import MAX_OWN_CLASSES, MAX_OWN_ROWS
from vhaf.data.notes import Notes, quoted, some
from vhaf.data.options import DEFAULTS, ReadOptions
from vhaf.data.readers import Reader, merged_rows, picked_texts, polarities_of, unknown_labels
from vhaf.data.rows import Rows
from vhaf.data.sources import DataSource, audit_sheets, locate
from vhaf.data.stratify import stratified
from vhaf.errors import InputError
from vhaf.settings import Settings
from vhaf.storage import hash_json

_MOST_HELD_OUT = 5_000  # more rows would cost time at every step, and hardly narrow an interval
# With less than this in one validation split, trials are cross-validated.
_FEWEST_VALIDATION_ROWS, _FEWEST_OF_MEDIAN_CLASS = 200, 3
_FOLDS = 3
ALWAYS_TRAINED = -1


class SplitOptions(Settings):
    """A study's `split` section."""

    test_share: float = Field(0.2, gt=0, le=0.5)
    val_share: float = Field(0.2, gt=0, le=0.5)  # of the other rows
    folds: int | None = Field(None, ge=1, le=10)  # 1 is a single split; None goes by the number of rows

    @field_validator("folds", mode="before")
    @classmethod
    def _auto(cls, value: Any) -> Any:
        return None if value == "auto" else value


@dataclass(frozen=True)
class Folds:
    """All that a trial may see. Each fold is validated by a model that trained on the other rows."""

    rows: Rows
    fold_R: np.ndarray

    def __len__(self) -> int:
        return int(self.fold_R.max()) + 1

    def training(self, fold: int) -> Rows:
        return self.rows.where(self.fold_R != fold)

    def held_out(self, fold: int) -> Rows:
        return self.rows.where(self.fold_R == fold)

    def thinned(self, rows: int) -> "Folds":
        """About so many rows of each part, and one of every class that the part has."""
        kept_R = np.zeros(len(self.rows), bool)
        for part in (np.flatnonzero(self.fold_R == fold) for fold in np.unique(self.fold_R)):
            kept_R[part[:: len(part) * len(self) // rows + 1]] = True
            kept_R[part[self.rows.labels_RN[part].argmax(0)]] = True
        return Folds(self.rows.where(kept_R), self.fold_R[kept_R])

    @property
    def validation(self) -> Rows:
        """Fold after fold."""
        return sum(map(self.held_out, range(1, len(self))), self.held_out(0))

    @property
    def trained(self) -> Rows:
        """By any fold's model."""
        return self.rows if len(self) > 1 else self.training(0)


class EarlierSplit(NamedTuple):
    """The keys of an earlier search's rows."""

    test_T: np.ndarray
    others_R: np.ndarray


@dataclass(frozen=True)
class RowSplit:
    """An audit's corrections move no row, and leave `test` as it was first labelled.

    They mend only those mistakes that a model disagreed with. To mend these in the test, or to take their
    rows out of it, would flatter that model and any that resembles it.
    """

    folds: Folds
    test: Rows
    notes: list[str] = field(default_factory=list)  # what was left out or merged, a line each
    corrections: Mapping[str, Judgement] = field(default_factory=dict)  # by sentence

    @classmethod
    def load(
        cls,
        source: DataSource,
        split: SplitOptions,
        options: ReadOptions = DEFAULTS,
        added: Sequence[str] = (),
        earlier: EarlierSplit | None = None,
    ) -> Self:
        """Each `added` file and the rest say nothing of each other's classes."""
        return cls.read(source, split, Reader(options, keeps_unlabelled=True), added, earlier)

    @classmethod
    def read(
        cls,
        source: DataSource,
        split: SplitOptions,
        reader: Reader,
        added: Sequence[str] = (),
        earlier: EarlierSplit | None = None,
    ) -> Self:
        with naming_the_setting():
            options, notes = reader.options, reader.notes
            paths = locate(source, options, notes)
            if "train" not in paths:
                raise InputError(
                    f"there is no train file, only {' and '.join(paths)}; add one, or pass --resplit"
                )
            paths["train"] = [*(Path(name).expanduser() for name in added), *paths["train"]]
            sheets = audit_sheets(source, paths, options, notes)
            found = cls.of(_read(paths, len(added), reader), split, options.split_seed, notes, earlier)
            return found._corrected(sheets, options, notes) if sheets else found

    def _corrected(self, sheets: Sequence[Path], options: ReadOptions, notes: Notes) -> Self:
        corrections = read_corrections(sheets, self.all_rows, options, notes)
        rows, test = with_corrections(self.folds.rows, corrections), self.test
        mended = with_corrections(test, corrections)
        differs_R = ((mended.labels_RN != test.labels_RN) | (mended.polarity_RN != test.polarity_RN)).any(1)
        notes.add(
            "corrected test rows, scored on their old labels and then trained on the new", differs_R.sum()
        )
        if gone := sorted(set(self.all_rows.present) - set((rows + mended).present)):
            notes.add(
                "classes that the corrections leave no row, dropped", len(gone), some(map(quoted, gone))
            )
            rows, test = (
                each.of_classes([name for name in rows.classes if name not in gone]) for each in (rows, test)
            )
        folds = replace(self.folds, rows=rows)
        _check_can_be_scored(test, "test")
        _check_can_be_scored(folds.validation, "validation")
        return replace(self, folds=folds, test=test, notes=notes.lines(), corrections=corrections)

    @classmethod
    def of(
        cls,
        given: Mapping[str, Rows],
        split: SplitOptions,
        seed: int,
        notes: Notes,
        earlier: EarlierSplit | None = None,
    ) -> Self:
        """Keep the parts that are given, and take the others from `train`. Picked rows only train."""
        parts = _without_repeats(given, notes)
        every = reduce(add, parts.values())
        # A picked twin of an ordinary row goes where that goes, or a model would train on its own test.
        picked = every.where(~every.with_twins(~every.is_picked_R))
        notes.add("rows that a model picked, which only train", len(picked))
        parts = {part: rows.where(~np.isin(rows.twins_R, picked.twins_R)) for part, rows in parts.items()}
        rows, test = parts["train"], parts.get("test")
        if len(picked) and not _can_be_scored(rows.labels_RN):
            raise InputError("rows that a model picked cannot test it; give the earlier labelled rows too")
        _check_can_be_scored(rows, "training")
        if test is None:
            is_test_R = _test_rows(rows, len(picked), split.test_share, seed, earlier)
            rows, test = rows.where(~is_test_R), rows.where(is_test_R)
        if "val" in parts:
            rows, fold_R = rows + parts["val"], np.repeat([ALWAYS_TRAINED, 0], [len(rows), len(parts["val"])])
        else:
            fold_R = _folds(rows, split, seed)
        folds = Folds(rows + picked, np.concatenate([fold_R, np.full(len(picked), ALWAYS_TRAINED)]))
        _check_can_be_scored(test, "test")
        _check_can_be_scored(folds.validation, "validation")
        for kind, part in ("test", test), ("training", folds.trained):
            absent = [quoted(name) for name in sorted(set(rows.classes) - set(part.present))]
            notes.add(f"classes with no {kind} row, kept", len(absent), some(absent))
        return cls(folds, test, notes.lines())

    @property
    def corrected_test(self) -> Rows:
        """To learn from, once the test is over."""
        return with_corrections(self.test, self.corrections)

    @property
    def all_rows(self) -> Rows:
        return self.folds.rows + self.corrected_test

    def sizes(self) -> dict[str, int]:
        return {
            "train": len(self.folds.trained),
            "val": int((self.folds.fold_R != ALWAYS_TRAINED).sum()),
            "test": len(self.test),
            "folds": len(self.folds),
        }

    def fingerprint(self) -> str:
        tests = dict.fromkeys([self.test.fingerprint(), self.corrected_test.fingerprint()])
        return hash_json([self.folds.rows.fingerprint(), self.folds.fold_R.tolist(), *tests])

    def __str__(self) -> str:
        form = "{train:,} in {folds} folds" if len(self.folds) > 1 else "{train:,} train, {val:,} val"
        return f"{len(self.test.classes)} classes; rows: " + f"{form}, {{test:,}} test".format(**self.sizes())


def _read(paths: Mapping[str, list[Path]], added: int, reader: Reader) -> dict[str, Rows]:
    """The first files of `train` are the `added` ones."""
    groups = [own[added:] if part == "train" else own for part, own in paths.items()]
    files = iter(
        reader.sentences(list(chain.from_iterable(paths.values())), groups)
    )  # at once, for one spelling
    parts = {part: [next(files) for _ in own] for part, own in paths.items()}
    apart, every = parts["train"][:added], list(chain.from_iterable(parts.values()))
    unknown = unknown_labels(every, [*([file] for file in apart), every[added:]])
    reader.notes.add("rows whose label is unknown for some class", len(unknown))
    labelled = {part: merged_rows(own) for part, own in parts.items()}
    names = {part: {name for _, labels in rows for name in labels} for part, rows in labelled.items()}
    for part in (part for part in names if not names[part]):
        raise InputError(f"{paths[part][0]}: no sentence has a label; check --labels-column, or leave it out")
    if len(names) > 1 and names["train"].isdisjoint(chain(names.get("val", ()), names.get("test", ()))):
        reader.notes.add("splits that share no class, pooled and split by row", len(parts))
        labelled = {"train": merged_rows(every)}
    classes, count = sorted(set().union(*names.values())), sum(map(len, labelled.values()))
    read = sum(sum(map(bool, file.texts)) for own in parts.values() for file in own)
    reader.notes.add("repeated sentences, merged with their labels", read - count)
    if len(classes) < 2:
        raise InputError(f"{paths['train'][0]} has only the class {quoted(classes[0])}; give two or more")
    for amount, limit, unit in (len(classes), MAX_OWN_CLASSES, "classes"), (count, MAX_OWN_ROWS, "rows"):
        if amount > limit:
            raise InputError(f"{amount:,} {unit} is over the limit of {limit:,}; use a part of the data")
    about: dict[str, Any] = {"descriptions": reader.descriptions(classes), "unknown": unknown}
    about |= {"polarities": polarities_of(every), "picked": picked_texts(every)}
    # Sorted, so that the order of a file's rows changes nothing.
    return {part: replace(Rows.of(sorted(rows), classes), **about) for part, rows in labelled.items()}


def _without_repeats(given: Mapping[str, Rows], notes: Notes) -> dict[str, Rows]:
    """A sentence that an earlier part has would flatter the score of a later one."""
    parts: dict[str, Rows] = {}
    for part, rows in given.items():
        for earlier, seen in parts.items():
            is_repeat_R = np.isin(rows.twins_R, seen.twins_R)
            notes.add(f"{part} sentences that {earlier} has too, left out of {part}", int(is_repeat_R.sum()))
            rows = rows.where(~is_repeat_R)
        parts[part] = rows
    return parts


def _test_rows(rows: Rows, picked: int, share: float, seed: int, earlier: EarlierSplit | None) -> np.ndarray:
    """Earlier test rows stay, and new rows join them up to the `share` of all rows, the `picked` ones too."""
    if earlier is None:
        return _held_out(rows, share, seed)
    was_test_R, was_other_R = (rows.with_twins(np.isin(rows.keys_R, keys)) for keys in earlier)
    if not (is_test_R := was_test_R & ~was_other_R).any():
        return _held_out(rows, share, seed)
    new = np.flatnonzero(~was_test_R & ~was_other_R)
    wanted = round(min(share * (len(rows) + picked), _MOST_HELD_OUT)) - is_test_R.sum()
    # Keys are hashes, so the lowest are a random choice.
    return is_test_R | rows.with_twins(np.isin(rows.keys_R, np.sort(rows.keys_R[new])[: max(wanted, 0)]))


def _held_out(rows: Rows, share: float, seed: int) -> np.ndarray:
    share = min(share, _MOST_HELD_OUT / len(rows))
    is_held_R = stratified(rows, [1 - share, share], seed) == 1
    # A score needs two rows with different labels, which a share of very few rows may lack.
    for row in np.random.default_rng(seed).permutation(len(rows)):
        held_RN, with_row_R = rows.labels_RN[is_held_R], is_held_R | (rows.twins_R == rows.twins_R[row])
        if _can_be_scored(held_RN):
            break
        is_other = not len(held_RN) or (held_RN[0] != rows.labels_RN[row]).any()
        if is_other and _can_be_scored(rows.labels_RN[~with_row_R]):
            is_held_R = with_row_R
    return is_held_R


def _can_be_scored(labels_RN: np.ndarray) -> bool:
    return bool((labels_RN.any(0) & ~labels_RN.all(0)).any())


def _folds(rows: Rows, split: SplitOptions, seed: int) -> np.ndarray:
    is_val_R = _held_out(rows, split.val_share, seed)
    is_enough = is_val_R.sum() >= _FEWEST_VALIDATION_ROWS and (
        np.median(rows.labels_RN[is_val_R].sum(0)) >= _FEWEST_OF_MEDIAN_CLASS
    )
    count = min(split.folds or (1 if is_enough else _FOLDS), len(set(rows.twins_R)))
    if count == 1:
        return np.where(is_val_R, 0, ALWAYS_TRAINED)
    # Numbered anew, in case a fold came out empty.
    return np.unique(stratified(rows, [1 / count] * count, seed), return_inverse=True)[1]


def _check_can_be_scored(rows: Rows, part: str) -> None:
    if not _can_be_scored(rows.labels_RN):
        raise InputError(
            f"no class has a {part} row and a {part} row that lacks it, so nothing can be scored; "
            "give at least 3 different sentences that have a class, and 3 that lack it"
        )
