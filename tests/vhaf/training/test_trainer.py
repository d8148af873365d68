import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

from tests.vhaf.helpers import (
    CPU,
    CPU_BF16,
    METHODS,
    SHAPE,
    build_detector,
    differing,
    sample,
    sampler,
    snapshot,
)
from vhaf.compute.hardware import Hardware
from vhaf.data.corpus import Corpus, Row
from vhaf.data.episodes import EpisodeSampler
from vhaf.encoder.cache import EncoderCache
from vhaf.errors import DivergedError, InputError
from vhaf.metrics.evaluation import evaluate
from vhaf.models import FEW_SHOT_HEADS, checkpoints
from vhaf.training.batches import EpisodeBatches
from vhaf.training.trainer import Trainer

FAST = {"lr": 3e-3, "head_lr": 3e-3}


@pytest.fixture
def trainer(tiny_bert):
    def build(params=(), seed=0, **options):
        detector = build_detector(tiny_bert, FAST | dict(params), seed=seed, **options)
        return Trainer(detector, EpisodeBatches(sampler(seed=seed)))

    return build


def weights_after(trainer, count):
    trainer.train(count)
    return snapshot(trainer.detector.trainable())


def keyword_task(seed):
    """One word tells the class, among filler words."""
    generator = np.random.default_rng(seed)
    rows = []
    for index, word in enumerate(["seat", "battery", "screen", "price"] * 15):
        words = [*generator.choice(["it", "is", "about", "and", "its", "the"], 5), word]
        rows.append(Row(" ".join(generator.permutation(words)), [f"{index % 4}"], [f"{index % 4}"]))
    return EpisodeSampler(Corpus.from_rows(rows), SHAPE, "train", seed)


def assert_learns(detector):
    # The relation network's last layer starts at zero, and some seeds take 180 episodes.
    episodes = 240 if detector.config.model == "relation" else 120
    held_out = keyword_task(1).first(20)
    with threadpool_limits(1):  # beside another test, two threads mostly wait for each other
        before = evaluate(detector, held_out)
        Trainer(detector, EpisodeBatches(keyword_task(0))).train(episodes)
        after = evaluate(detector, held_out)
    assert before.auc.mean < 0.85 < 0.97 < after.auc.mean
    assert after.f1.mean > 0.85


@pytest.mark.parametrize("method", METHODS)
def test_a_small_task_is_learnt(tiny_bert, method):
    assert_learns(build_detector(tiny_bert, FAST | METHODS[method]))


def test_a_model_with_nothing_to_train_is_a_baseline_like_any_other(trainer, tmp_path):
    run = trainer({"model": "prototypical", "frozen_layers": 2, "averaging": 2})
    first, second = (run.step(2, sampler("val").first(4), sample("val")) for _ in range(2))
    checkpoints.save(run.checkpoint(second), tmp_path / "checkpoint")
    assert checkpoints.load(tmp_path / "checkpoint", "checkpoint") == {}
    assert first.val_auc == second.val_auc


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("model", FEW_SHOT_HEADS)
def test_a_small_task_is_learnt_on_cuda(tiny_bert, model, precision):
    assert_learns(build_detector(tiny_bert, FAST | {"model": model}, hardware=Hardware.detect(precision)))


def test_a_small_task_is_learnt_in_float16(tiny_bert):
    assert_learns(build_detector(tiny_bert, FAST, hardware=Hardware(CPU.device, torch.float16)))


@pytest.mark.parametrize("change", [{"lambda": 1000}, {"gamma": 0}, {"alpha": 0.1}], ids=str)
def test_lambda_gamma_and_alpha_change_the_threshold_network_alone(trainer, monkeypatch, change):
    monkeypatch.setattr("vhaf.training.trainer.MAX_GRADIENT_NORM", 1e-3)  # so that every update is clipped
    changed = differing(weights_after(trainer(), 4), weights_after(trainer(change), 4))
    assert changed == {"head.threshold.w4.weight", "head.threshold.w5.weight"}


def test_tau_changes_no_weight(trainer):
    low, high = (weights_after(trainer({"model": "proto-slwla", "tau": tau}), 2) for tau in (0.1, 0.5))
    assert not differing(low, high)


@pytest.mark.parametrize(("rate", "part"), [("lr", "encoder."), ("head_lr", "head.")])
def test_each_learning_rate_drives_its_own_part(trainer, rate, part):
    changed = differing(weights_after(trainer(), 1), weights_after(trainer({rate: 0.1}), 1))
    assert changed
    assert all(name.startswith(part) for name in changed)


def test_frozen_weights_never_change(trainer):
    run = trainer({"weight_decay": 0.1})
    before = snapshot(run.detector.state_dict())
    run.train(2)
    changed = differing(before, run.detector.state_dict())
    assert any(".layer.1." in name for name in changed)
    assert all(name.startswith(("head.", "encoder.network.encoder.layer.1.")) for name in changed)


def test_the_shared_network_is_the_same_after_a_trial(trainer):
    run = trainer({"frozen_layers": 0, "frozen_dropout": True, "weight_decay": 0.1})
    shared = run.detector.encoder.pretrained.network
    before = snapshot(shared.state_dict())
    run.train(2)
    assert trainer().detector.encoder.pretrained.network is shared
    assert not differing(before, shared.state_dict())
    assert not any(module.training for module in shared.modules())
    assert not any(weight.requires_grad or weight.grad is not None for weight in shared.parameters())


def test_with_every_layer_frozen_the_head_still_trains(trainer):
    run = trainer({"frozen_layers": 2})
    before = snapshot(run.detector.trainable())
    assert differing(before, weights_after(run, 1)) == {
        f"head.{name}" for name in run.detector.head.state_dict()
    }


def test_the_seed_alone_decides_the_weights(trainer):
    first = weights_after(trainer(), 2)
    torch.rand(5)
    assert not differing(first, weights_after(trainer(), 2))
    assert differing(first, weights_after(trainer(seed=1), 2)) == first.keys()


def test_the_loss_is_the_mean_over_episodes_when_the_last_update_is_short(trainer):
    still = {"frozen_layers": 2, "head_lr": 1e-20}
    run = trainer(still | {"episodes_per_update": 3})
    assert run.train(4) == pytest.approx(trainer(still).train(4), rel=1e-5)
    assert run.episodes == 4


def test_a_step_reports_the_validation_after_its_training(trainer):
    run, validation = trainer(), sampler("val").first(3)
    run.train(1)
    step = run.step(2, validation, sample("val"))
    assert step.episodes == 3
    assert step.model_dump().items() >= evaluate(run.detector, validation).figures("val_").items()


def test_a_nan_stops_training_at_once(trainer):
    run = trainer()
    run.detector.head.w3.weight.data[0, 0] = torch.nan
    with pytest.raises(DivergedError, match="not finite after 1 batches"):
        run.train(100)


@pytest.mark.parametrize(
    ("params", "hardware"),
    [
        ({}, CPU),
        ({"episodes_per_update": 2, "frozen_dropout": True, "weight_decay": 0.1}, CPU),
        ({"model": "proto-slwla", "m": 2}, CPU_BF16),
    ],
    ids=["vhaf", "frozen dropout", "proto-slwla in bfloat16"],
)
def test_a_resumed_run_has_exactly_the_weights_of_an_uninterrupted_one(trainer, params, hardware, tmp_path):
    whole, resumed = (trainer(params, hardware=hardware, cache=EncoderCache(1)) for _ in range(2))
    whole.step(3, sampler("val").first(2), sample("val"))
    checkpoints.save(whole.state(), tmp_path / "state")
    expected = weights_after(whole, 3)
    resumed.load_state(checkpoints.load(tmp_path / "state", "state"))
    assert not differing(weights_after(resumed, 3), expected)
    assert resumed.episodes == 6


@pytest.mark.parametrize("other", [{"d3": 9}, {"frozen_layers": 2}, {"frozen_layers": 0}], ids=str)
def test_the_state_of_another_configuration_is_refused(trainer, other):
    with pytest.raises(InputError, match="does not fit its configuration"):
        trainer().load_state(trainer(other).state())


def test_the_average_is_the_mean_of_the_weights_and_does_not_steer_training(trainer):
    plain, averaged = trainer(), trainer({"averaging": 10})
    history = [weights_after(plain, 1) for _ in range(3)]
    step = averaged.step(3, sampler("val").first(2), sample("val"))
    assert not differing(averaged.detector.trainable(), history[-1])
    mean = {name: sum(weights[name] for weights in history) / 3 for name in history[0]}
    torch.testing.assert_close(averaged.checkpoint(step), mean)


def test_the_linear_schedule_warms_up_and_ends_at_rest(tiny_bert):
    run = Trainer(
        build_detector(tiny_bert, FAST | {"schedule": "linear"}), EpisodeBatches(sampler()), horizon=40
    )
    before, moved = snapshot(run.detector.trainable()), []
    for _ in range(40):
        after = weights_after(run, 1)
        moved.append(max((after[name] - before[name]).abs().max().item() for name in after))
        before = after
    # Adam's first update is the learning rate itself, here a quarter of the way up.
    assert moved[0] == pytest.approx(FAST["lr"] / 4, rel=1e-2)
    assert moved[2] > 3 * moved[0] > 20 * moved[-1]
