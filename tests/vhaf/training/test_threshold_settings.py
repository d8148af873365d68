import pytest
import torch

from tests.vhaf.helpers import METHODS, build_detector, differing, sample, sampler, snapshot
from vhaf.metrics.evaluation import evaluate
from vhaf.models import checkpoints
from vhaf.training.batches import EpisodeBatches
from vhaf.training.trainer import Trainer

FAST = {"lr": 3e-3, "head_lr": 3e-2}
SETTINGS = {
    "vhaf": [
        {"lambda": 1, "gamma": 5, "alpha": 0.99, "tau0": 0.5},
        {"lambda": 1000, "gamma": 0, "alpha": 0.1, "tau0": 0.7},
        {"lambda": 0.1, "gamma": 2, "alpha": 0.8, "tau0": 0.1},
    ],
    "proto-slwla": [{"tau": 0.9}, {"tau": 0.01}, {"tau": 0.34}],
    "vhaf-fixed": [{"tau": 0.9}, {"tau": 0.01}, {"tau": 0.34}],
}


@pytest.fixture
def trainer(tiny_bert):
    def build(params, thresholds=()):
        return Trainer(
            build_detector(tiny_bert, FAST | params),
            EpisodeBatches(sampler()),
            thresholds=thresholds,
            horizon=8,
        )

    return build


def step(trainer):
    return trainer.step(4, sampler("val").first(20), sample("val"))


@pytest.mark.parametrize("model", SETTINGS)
def test_the_settings_leave_every_other_weight_untouched(trainer, monkeypatch, model):
    monkeypatch.setattr("vhaf.training.trainer.MAX_GRADIENT_NORM", 1e-3)  # so that every update is clipped
    alone, accompanied = trainer(METHODS[model]), trainer(METHODS[model], SETTINGS[model])
    first, second = step(alone), step(accompanied)
    assert not differing(alone.detector.trainable(), accompanied.detector.trainable())
    assert (first.val_auc, first.train_loss) == (second.val_auc, second.train_loss)


@pytest.mark.parametrize("model", SETTINGS)
def test_each_setting_scores_as_a_trial_of_its_own_would(trainer, monkeypatch, model):
    monkeypatch.setattr("vhaf.training.trainer.MAX_GRADIENT_NORM", 1e-2)
    together = trainer(METHODS[model], SETTINGS[model])
    scored = step(together)
    apart = [trainer(METHODS[model] | setting) for setting in SETTINGS[model]]
    f1s = [step(each).val_f1 for each in apart]
    assert len(set(f1s)) > 1
    assert [row["val_f1"] for row in scored.thresholds] == pytest.approx(f1s)
    assert (scored.val_f1, scored.kept) == (pytest.approx(max(f1s)), SETTINGS[model][f1s.index(max(f1s))])
    checkpoint = together.checkpoint(scored)
    assert {name: checkpoint.pop(f"kept/{name}").item() for name in scored.kept} == scored.kept
    torch.testing.assert_close(checkpoint, apart[scored.kept_index].detector.trainable(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("model", SETTINGS)
def test_a_checkpoint_scores_as_its_step_said(trainer, model):
    run = trainer(METHODS[model] | {"averaging": 3}, SETTINGS[model])
    scored = step(run)
    restored = trainer(METHODS[model] | scored.kept).detector
    restored.load_trainable(run.checkpoint(scored))
    assert evaluate(restored, sampler("val").first(20)).figures("val_") == pytest.approx(scored.figures())


def test_settings_average_and_schedule_resume_exactly(trainer, tmp_path):
    whole, resumed = (trainer({"averaging": 6, "schedule": "linear"}, SETTINGS["vhaf"]) for _ in range(2))
    step(whole)
    checkpoints.save(whole.state(), tmp_path / "state")
    resumed.load_state(checkpoints.load(tmp_path / "state", "state"))
    assert step(resumed).thresholds == step(whole).thresholds
    assert not differing(snapshot(resumed.state()), whole.state())
