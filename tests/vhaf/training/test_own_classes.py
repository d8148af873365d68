from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace

from tests.vhaf.helpers import CPU, SHAPE, differing, snapshot
from tests.vhaf.training.cases import (
    KEYWORDS,
    cross_validation,
    evidence_with,
    keyword_rows,
    own_detector,
    row_trainer,
    split_of,
    write_csv,
)
from vhaf.compute.hardware import Hardware
from vhaf.data.row_split import RowSplit, SplitOptions
from vhaf.data.rows import Rows
from vhaf.encoder.reader import TextReader
from vhaf.encoder.source import resolve
from vhaf.metrics.answers import Answers
from vhaf.models import checkpoints
from vhaf.models.config import OwnConfig, OwnParams
from vhaf.models.detector import Detector
from vhaf.prediction.from_training import Fitted, LeftOut
from vhaf.training.batches import RowBatches
from vhaf.training.own_classes import evidence_of, refit
from vhaf.training.row_summary import summarise
from vhaf.training.steps import best_index, is_complete

SPLIT = split_of(keyword_rows(150))
MODELS = [*OwnConfig.usual_models, "vhaf", "proto-slwla"]


def assert_learns(encoder, hardware, model):
    trainer = cross_validation(encoder, SPLIT.folds, hardware, length=60, model=model)
    steps = trainer.step(0), trainer.step(120)
    fitted = Fitted.from_tensors(trainer.checkpoint(steps[1]))
    evidence = evidence_with(fitted, own_detector(encoder, hardware, model=model), SPLIT.test.texts)
    answers = Answers.at(fitted.calibration(evidence), fitted.thresholds_N, SPLIT.test.labels_RN)
    head_alone = replace(answers, scores_RN=evidence[..., 0])
    assert answers.macro_f1.mean > 0.95
    least = 0.95 if model in OwnConfig.usual_models else 0.5  # a third of the rows have a class
    assert head_alone.ranking()[1].mean > least, "the mean of the folds' weights is a working model"


@pytest.mark.parametrize("model", MODELS)
def test_a_small_task_is_learnt(tiny_bert, model):
    assert_learns(tiny_bert, CPU, model)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("model", MODELS)
def test_a_small_task_is_learnt_on_cuda(tiny_bert, model, precision):
    assert_learns(tiny_bert, Hardware.detect(precision), model)


@pytest.mark.parametrize("model", MODELS)
def test_a_resumed_trial_equals_an_uninterrupted_one(tiny_bert, tmp_path, model):
    whole, resumed = (cross_validation(tiny_bert, SPLIT.folds, length=2, model=model) for _ in range(2))
    whole.step(3)
    checkpoints.save(whole.state(), tmp_path / "state")
    resumed.load_state(checkpoints.load(tmp_path / "state", "state"))
    first, second = whole.step(3), resumed.step(3)
    assert (first.train_loss, first.figures()) == (second.train_loss, second.figures())
    assert not differing(whole.checkpoint(first), resumed.checkpoint(second))


@pytest.mark.parametrize(
    "change",
    [
        {"lambda": 9},
        {"gamma": 0},
        {"alpha": 0.5},
        {"d3": 8},
        {"joining": 0},
        {"rarity_weight": 0},
        {"scale": 5},
    ],
    ids=str,
)
def test_each_parameter_acts_on_the_encoder(tiny_bert, change):
    def trained(**params):
        trainer, _ = row_trainer(tiny_bert, SPLIT.test, **params)
        trainer.train(3)
        return snapshot(trainer.detector.encoder.named_parameters())

    assert differing(trained(), trained(**change))


def test_no_row_is_judged_by_a_model_that_trained_on_it(tiny_bert):
    """Labels at random can only be learnt by heart."""
    generator = np.random.default_rng(0)
    words = dict(enumerate(["battery", "price", "screen", "food", "staff", "room", "late", "good"]))
    rows = [(text, [generator.choice(["a", "b"])]) for text, _ in keyword_rows(200, keywords=words)]
    folds = split_of(rows).folds
    trainer, trained = cross_validation(tiny_bert, folds, objective="auc", length=100), folds.training(0)
    left_out = Fitted.from_tensors(trainer.checkpoint(trainer.step(300))).left_out
    evidence = evidence_of(trainer.fold(0)[0].detector, trainer.fold(0)[1], trained.texts)
    by_heart = roc_auc_score(trained.labels_RN[:, 0], evidence[:, 0, 0])
    assert roc_auc_score(left_out.labels_RN[:, 0], left_out.evidence_RN2[:, 0, 0]) < 0.6 < 0.7 < by_heart


def test_a_refit_goes_on_with_every_row_and_keeps_the_left_out_evidence(tiny_bert):
    trainer = cross_validation(tiny_bert, SPLIT.folds)
    first = Fitted.from_tensors(trainer.checkpoint(trainer.step(30)))
    on_test = LeftOut.of(SPLIT.test, evidence_with(first, own_detector(tiny_bert), SPLIT.test.texts))
    final = refit(own_detector(tiny_bert), SPLIT.all_rows, SHAPE, 1, first, on_test)
    assert 0 < max((final.weights[name] - own).abs().max() for name, own in first.weights.items()) < 0.001
    assert not np.isin(SPLIT.test.keys_R, first.seen.keys_R).any()
    assert set(final.seen.keys_R) == set(SPLIT.all_rows.keys_R)
    assert np.array_equal(final.left_out.evidence_RN2, (first.left_out + on_test).evidence_RN2)


def test_folds_train_one_after_another_and_are_scored_once_complete(tiny_bert):
    trial, sizes = (
        cross_validation(tiny_bert, SPLIT.folds, length=4),
        np.bincount(SPLIT.folds.fold_R).cumsum(),
    )
    steps, rows = [], []
    for _ in range(6):
        steps.append(trial.step(2))
        rows.append(len(Fitted.from_tensors(trial.checkpoint(steps[-1])).left_out.keys_R))
        assert is_complete(steps, 2, 0) == (len(steps) == 6)
    assert [step.folds_left for step in steps] == [2, 2, 2, 1, 1, 0]
    assert rows == sizes[[0, 0, 0, 1, 1, 2]].tolist()
    assert best_index([steps[0].model_copy(update={"val_ap": 2}), *steps[1:]]) == 5


def test_the_regression_is_fitted_less_tightly_to_noisy_labels(tiny_bert):
    def size(rows, **params):
        return summarise(own_detector(tiny_bert, **params), rows).regression.coefficients_FN.norm()

    rows = Rows.of(keyword_rows(80), list(KEYWORDS))
    noisy = replace(rows, labels_RN=rows.labels_RN ^ (np.random.default_rng(0).random((80, 3)) < 0.3))
    assert size(noisy) < size(noisy, ridge_penalty=0.2) and size(rows) >= size(rows, ridge_penalty=0.6)


@pytest.mark.parametrize("model", ["class-vectors", "vhaf"])
def test_label_words_need_no_language_model(tiny_bert, model):
    trainer, summary = row_trainer(tiny_bert, SPLIT.folds.rows, model=model, m=1)
    assert summary.label_texts == ["battery", "cost price", "display screen"]
    assert trainer.train(1) > 0


def test_label_words_come_from_a_classs_own_rows(tiny_bert):
    def echo(prompts):
        return {prompt: [(f"{prompt.sentence}!", 1.0)] for prompt in prompts}

    rows = Rows.of([("one", ["a_b"]), ("two", ["c"])], ["a_b", "c", "none"])
    config = OwnConfig.from_params(
        {"model": "class-vectors", "encoder": str(tiny_bert), "m": 1, "mlm": "any"}
    )
    detector = Detector(config, {"encoder": resolve(str(tiny_bert))}, CPU, classes=3, find_candidates=echo)
    assert summarise(detector, rows).label_texts == ["a b one!", "c two!", "none"]


BATCH_ROWS = OwnParams().batch_rows


def batches(count, **params):
    rows = Rows.of(
        [(f"w{n} x x", [str(n)]) for n in range(2 * BATCH_ROWS)], [str(n) for n in range(2 * BATCH_ROWS)]
    )
    words = Tokenizer(WordLevel({"?": 0}, "?"))
    words.pre_tokenizer = Whitespace()
    params = OwnParams(**params)
    sampler = RowBatches(rows, params, 0, TextReader(words, params.max_tokens, special_tokens=False))
    drawn = map(sampler.batch, range(count))
    return [(text, labels) for units, own, *_ in drawn for (text,), labels in zip(units, own, strict=True)]


def test_an_epoch_has_every_row_once():
    assert len({text for text, _ in batches(2, joining=0)}) == 2 * BATCH_ROWS


def test_joined_rows_have_the_labels_of_both_and_are_never_cut():
    for text, labels in batches(3, joining=1):
        assert len(text.split()) == 6
        assert {f"w{n}" for n in np.flatnonzero(labels)} == set(text.split()) - {"x"}
    assert all(len(text.split()) == 3 for text, _ in batches(3, joining=1, max_tokens=5))


def test_a_row_that_is_unknown_for_a_class_does_not_count_against_it(tiny_bert, tmp_path):
    old = write_csv(tmp_path / "old.csv", [(text, set(own) - {"cost"}) for text, own in keyword_rows(200)])
    new = write_csv(tmp_path / "new.csv", keyword_rows(12, 1, {"cost": "price"}, share=1))
    split = RowSplit.load(old, SplitOptions(folds=1), added=[str(new)])
    fresh, rows = Rows.of(keyword_rows(60, 2), list(KEYWORDS)), split.all_rows
    assert rows.unknown_RN.sum(0).tolist() == [12, 200, 12]

    def margin(rows):
        trainer, summary = row_trainer(tiny_bert, rows)
        trainer.train(60)
        return evidence_of(trainer.detector, summary, fresh.texts)[fresh.labels_RN[:, 1], 1, 0].mean()

    assert margin(rows) > margin(replace(rows, unknown={})) + 1
