"""A model's whole life in each precision: on a GPU where there is one, and always on the CPU."""

from functools import partial

import numpy as np
import pytest
import torch

import vhaf
from tests.vhaf.helpers import SHAPE, build_detector, sample, sampler, sentences, snapshot
from tests.vhaf.training.cases import KEYWORDS, evidence_with, keyword_rows, own_detector, row_trainer
from vhaf.compute import memory
from vhaf.compute.hardware import Hardware
from vhaf.data.rows import Rows
from vhaf.encoder.cache import EncoderCache
from vhaf.metrics.evaluation import evaluate
from vhaf.models import checkpoints
from vhaf.prediction.from_training import Fitted, LeftOut
from vhaf.prediction.manifest import OwnClasses, Provenance
from vhaf.prediction.model_folder import Own, load_model, save_model
from vhaf.training.batches import EpisodeBatches
from vhaf.training.own_classes import evidence_of, refit
from vhaf.training.row_summary import summarise
from vhaf.training.trainer import Trainer

PRECISIONS = ["float32", "bfloat16", "float16"]
ROWS = Rows.of(keyword_rows(40), list(KEYWORDS))
PROVENANCE = Provenance(seed=0, episodes=2, data_fingerprint="", classes={}, metrics={})


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def detect(request):
    return (
        Hardware.granted_gpu
        if request.param == "cuda"
        else lambda name: Hardware.detect(name, allow_gpu=False)
    )


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("task", ["episodes", "rows"])
def test_a_resumed_run_goes_on_as_an_uninterrupted_one(tiny_bert, detect, precision, task, tmp_path):
    hardware = detect(precision)

    def build():
        if task == "rows":
            return row_trainer(tiny_bert, ROWS, hardware)[0]
        return Trainer(
            build_detector(tiny_bert, hardware=hardware, cache=EncoderCache(1)), EpisodeBatches(sampler())
        )

    whole, resumed = build(), build()
    whole.train(3)
    checkpoints.save(whole.state(), tmp_path / "state")
    resumed.load_state(checkpoints.load(tmp_path / "state", "state"))
    losses = whole.train(3), resumed.train(3)
    if hardware.is_gpu:  # its sums have no fixed order
        assert losses[0] == pytest.approx(losses[1], rel=0.02)
    else:
        torch.testing.assert_close(resumed.state(), whole.state(), rtol=0, atol=0)


def test_a_gradient_that_overflows_in_float16_is_skipped_and_lowers_the_scale(tiny_bert, detect):
    trainer = Trainer(build_detector(tiny_bert, hardware=detect("float16")), EpisodeBatches(sampler()))
    trainer.load_state(trainer.state() | {"scaler/scale": torch.tensor(2.0**60)})
    before = snapshot(trainer.detector.trainable())
    trainer.train(1)
    torch.testing.assert_close(trainer.detector.trainable(), before)
    assert trainer.state()["scaler/scale"] == 2.0**59


@pytest.mark.parametrize("model", ["vhaf", "proto-slwla"])
def test_pieces_give_the_gradient_of_the_whole_batch(tiny_bert, detect, model):
    def gradients(hardware):
        detector = build_detector(tiny_bert, {"model": model, "frozen_layers": 0}, hardware=hardware).train()
        for module in detector.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0
        ((output, labels),) = detector(sampler().first(4), sample("train"), 4)
        detector.head.loss(output, labels).backward()
        return {name: weight.grad for name, weight in detector.trainable().items()}

    whole = detect("float32")
    torch.testing.assert_close(gradients(whole.after_running_out(2)), gradients(whole), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("model", ["vhaf", "proto-slwla"])
def test_an_episodic_model_is_exported_and_predicts(tiny_bert, detect, model, tmp_path):
    detector = build_detector(tiny_bert, {"model": model, "m": 1}, hardware=detect("float32"))
    Trainer(detector, EpisodeBatches(sampler())).train(2)
    save_model(detector, PROVENANCE, tmp_path / "model")
    episodes, on_cpu = (
        sampler("val").first(4),
        load_model(tmp_path / "model", Hardware.detect("float32", allow_gpu=False)),
    )
    assert evaluate(on_cpu, episodes).auc.mean == pytest.approx(
        evaluate(detector, episodes).auc.mean, abs=0.01
    )
    support = [{"text": text, "labels": [f"c{row % 2}"]} for row, text in enumerate(sentences(6))]
    (answer,) = vhaf.load(tmp_path / "model").with_support(support).predict(sentences(1), explain=True)
    assert answer.scores["c0"] > answer.scores["c1"]


@pytest.mark.parametrize("model", ["class-vectors", "vhaf"])
def test_a_fitted_model_is_exported_and_predicts(tiny_bert, detect, tmp_path, model):
    rows, new_detector = ROWS, partial(own_detector, tiny_bert, detect("float32"), model=model)
    detector = new_detector()
    left_out = LeftOut.of(rows, evidence_of(detector, summary := summarise(detector, rows), rows.texts))
    tested = Fitted.calibrated(detector.trainable(), summary, rows, left_out)
    fitted = refit(new_detector(), rows, SHAPE, 2, tested, left_out)
    own = Own(OwnClasses(classes=rows.classes, is_refitted=True), fitted)
    save_model(own_detector(tiny_bert, model=model), PROVENANCE, tmp_path / "model", own)
    served = [list(answer.scores.values()) for answer in vhaf.load(tmp_path / "model").predict(rows.texts)]
    evidence = evidence_with(fitted, new_detector(), rows.texts)
    np.testing.assert_allclose(served, fitted.calibration(evidence), atol=1e-3)


@pytest.mark.gpu
def test_a_process_is_held_to_its_share():
    hardware = Hardware.granted_gpu()
    memory.keep_to_share(hardware, 0.25)
    try:
        with pytest.raises(RuntimeError) as raised:
            torch.empty(memory.total_bytes(hardware) // 3, dtype=torch.uint8, device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert memory.has_run_out(raised.value)
