"""How a table's tags err: on the rows that their model left out, and on further labelled rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vhaf.data.cells import folded
from vhaf.data.keys import sentence_keys
from vhaf.data.rows import Rows
from vhaf.errors import InputError
from vhaf.metrics.answers import Answers, new_to
from vhaf.metrics.shares import Errors
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.manifest import locate, read_manifest
from vhaf.prediction.opinions import ABSENT, TAGS, Opinions, is_kind, tags_of

_COMPARED_ROWS = 300
_MOST_DIFFERING = {"tags": 0.15, "complaints": 0.3}  # a MiniLM in int8 and float32 differed on 0.05 and 0.07
_FEWEST_TO_SUSPECT, _MOST_RIGHT = 50, 0.8  # MiniLM had 0.89 on its own 300 rows, and 0.42 on others


def tag_errors(opinions: Opinions, model: str | None, labelled: Rows | None) -> Errors:
    """From either, or from both."""
    if not model:
        assert labelled is not None
        return _on_labelled(labelled, opinions)
    from vhaf.prediction.export.recipe import ClassifierRecipe
    from vhaf.prediction.export.runtime import is_export

    folder, support = locate(model)
    if is_export(folder):
        raise InputError(f"--model: {model} is an export, which keeps no left-out rows; name its model")
    if not (own := read_manifest(folder).own):
        raise InputError(f"--model: {model} was trained on episodes, and cannot have tagged this table")
    classifier = ClassifierRecipe(folder, support).fastest()
    if difference := _difference(classifier, opinions):
        if labelled is not None:
            return _on_labelled(labelled, opinions, classifier)
        raise InputError(
            f"--model: in a sample of the table, {difference} are not what it says, so its errors are not "
            "the table's. Name the model that tagged it. If you set other thresholds, add --labelled"
        )
    errors = _on_left_out(folder, own.classes, opinions.aspects)
    return errors if labelled is None else errors + _on_labelled(labelled, opinions, classifier, retags=True)


def tags_in(answers: Answers) -> tuple[np.ndarray, np.ndarray]:
    """[R, N] each: the true ones, and the model's."""
    assert answers.polarity_RN is not None and answers.said_RN is not None
    polarity_RN = np.where(answers.polarity_RN < 0, TAGS.index(""), answers.polarity_RN)
    true_RN = np.where(answers.labels_RN, polarity_RN, ABSENT)
    return true_RN, np.where(answers.chosen_RN, answers.said_RN, ABSENT)


def true_tags(rows: Rows) -> np.ndarray:
    judged = [
        {name: rows.polarities.get(text, {}).get(folded(name), "") for name in rows.labels(row)}
        for row, text in enumerate(rows.texts)
    ]
    return tags_of(judged, rows.classes)


def predicted_tags(classifier: Classifier, texts: Sequence[str], aspects: Sequence[str]) -> np.ndarray:
    return tags_of([each.polarity or {} for each in classifier.predict(texts)], aspects)


def _on_left_out(folder: Path, classes: list[str], aspects: Sequence[str]) -> Errors:
    """No row that `suggest` picked for being hard is among them, since those only train."""
    from vhaf.metrics.serving import left_out_answers
    from vhaf.prediction.model_folder import read_fitted

    true_RN, tags_RN = tags_in(left_out_answers(read_fitted(folder)))
    # Nothing is known of a class that was added without training.
    at_N = np.array([classes.index(name) if name in classes else -1 for name in aspects])
    return Errors.of(true_RN[:, at_N], tags_RN[:, at_N], at_N >= 0)


def _on_labelled(
    rows: Rows, opinions: Opinions, classifier: Classifier | None = None, *, retags: bool = False
) -> Errors:
    """The `classifier` knows the rows that it has learnt from. Unless it `retags`, tags are the table's."""

    def some_of(kept: Rows, cause: str) -> Rows:
        if not kept.labels_RN.any():
            raise InputError(f"--labelled: {cause}")
        return kept

    if not rows.polarities:
        raise InputError("--labelled: the labels have no polarities; write them as in food#negative")
    rows = some_of(rows.of_classes(opinions.aspects), "no row has one of the table's classes")
    rows = some_of(
        rows.where(~rows.is_picked_R), "the rows were picked for being hard, and would overstate the errors"
    )
    if classifier:
        rows = some_of(new_to([classifier], rows), "the model has learnt from these rows; give --model alone")
    if classifier and retags:
        tags_RN = predicted_tags(classifier, rows.texts, opinions.aspects)
    else:
        keys_Q = sentence_keys(opinions.texts)
        rows = some_of(
            rows.where(np.isin(rows.keys_R, keys_Q)),
            "these rows are not in the table" + ("" if classifier else "; add --model to tag them"),
        )
        order_Q = keys_Q.argsort()
        tags_RN = opinions.tags_RN[order_Q[keys_Q.searchsorted(rows.keys_R, sorter=order_Q)]]
    true_RN = true_tags(rows)
    differing, tags = _differing(true_RN, tags_RN)
    if not classifier and tags >= _FEWEST_TO_SUSPECT and tags - differing > _MOST_RIGHT * tags:
        raise InputError(
            f"--labelled: the table has {tags - differing} of these rows' {tags} labels right, as if the "
            "model had learnt from them, which would hide its errors. Add --model, which knows its own rows"
        )
    # A class that no row has may not have been looked for.
    return Errors.of(true_RN, tags_RN, ~rows.unknown_RN & rows.labels_RN.any(0))


def _differing(first_RN: np.ndarray, second_RN: np.ndarray) -> tuple[int, int]:
    """How many tags differ, of how many that either has."""
    return int((first_RN != second_RN).sum()), int((np.maximum(first_RN, second_RN) != ABSENT).sum())


def _difference(classifier: Classifier, opinions: Opinions) -> str | None:
    """Another model's errors, or those at other thresholds, would make the shares wrong."""
    is_own_N = np.isin(opinions.aspects, classifier.classes)
    if not (classifier.has_polarity and is_own_N.any()):
        lacks = "the table's classes" if classifier.has_polarity else "polarity"
        raise InputError(f"--model: it has not learnt {lacks}; name the model that tagged the table")
    rows = np.random.default_rng(0).permutation(len(opinions.texts))[:_COMPARED_ROWS]
    texts = [opinions.texts[row] for row in rows]
    tags_2RN = np.stack([opinions.tags_RN[rows], predicted_tags(classifier, texts, opinions.aspects)])
    complaints_2RN = np.where(is_kind(tags_2RN, "criticised"), tags_2RN, ABSENT)
    for (what, most), own_2RN in zip(_MOST_DIFFERING.items(), (tags_2RN, complaints_2RN), strict=True):
        differing, count = _differing(*own_2RN[..., is_own_N])
        if differing > max(most * count, 3):
            return f"{differing} of {count} {what}"
    return None
