"""The choice of a winner, on simulated predictions."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.tuning.records import make_record, make_trial
from tuning.driver.winner import choose_winner
from tuning.promotion.pruning import dispensable
from tuning.record.entries import Links
from tuning.record.folder import Folder
from tuning.record.record import trial_folder
from tuning.record.weights import selected, write_weights
from tuning.selection import Candidate, EpisodePredictions, RowPredictions, select
from tuning.studies.study import Study
from vhaf.errors import InputError
from vhaf.metrics.estimates import Evaluation
from vhaf.models.config import BERT_BASE
from vhaf.prediction.from_training import LeftOut


def models(seed, *qualities, rows=150, classes=4):
    """They share the rows and part of their errors. A quality is how far a class lies from the rest."""
    generator = np.random.default_rng(seed)
    labels_RN, shared_RN = generator.random((rows, classes)) < 0.2, generator.normal(size=(rows, classes))

    def model(quality):
        head_RN = quality * (labels_RN - 0.5) + shared_RN + 0.5 * generator.normal(size=labels_RN.shape)
        evidence_RN2 = np.stack([head_RN, np.zeros_like(head_RN)], -1)
        return RowPredictions(LeftOut(np.arange(rows), labels_RN, evidence_RN2), labels_RN.sum(0))

    return list(map(model, qualities))


def choice(predictions, costs=None, limit=None):
    return select(list(map(Candidate, predictions, costs or [1] * len(predictions))), "opinions", limit)


def test_eight_equal_rivals_replace_the_first_in_about_one_search_of_ten():
    assert np.mean([choice(models(seed, *[2] * 9)) > 0 for seed in range(40)]) <= 0.15


def test_a_clearly_better_one_wins_wherever_it_stands():
    assert [choice(models(seed, 2, 2, 3.5, 2, 1)) for seed in range(5)] == [2] * 5


def test_two_are_compared_on_the_rows_that_both_have_whatever_their_order():
    first, better = models(0, 2, 3.5)
    easy = np.argsort(-np.abs(first.left_out.evidence_RN2[..., 0]).min(1))[:50]
    same, better = (replace(each, left_out=each.left_out.where(easy)) for each in (first, better))
    assert (choice([first, same]), choice([same, first]), choice([first, better])) == (0, 0, 1)


def test_a_limit_on_the_cost_takes_the_best_that_is_fast_enough():
    found = [choice(models(0, 5, 3.5, 1), [4, 2, 1.5], limit) for limit in (None, 2, 1)]
    assert found == [0, 1, 2]


def test_a_model_without_polarity_does_not_replace_one_that_has_learnt_it():
    trained, untrained = models(0, 2, 2.5)
    polarity_RN = np.where(trained.left_out.labels_RN, 0, -1)
    said_RN3 = np.broadcast_to([0.8, 0.1, 0.1], (*polarity_RN.shape, 3))
    judging = replace(
        trained, left_out=replace(trained.left_out, polarity_RN=polarity_RN, polarity_RN3=said_RN3)
    )
    assert (choice([trained, untrained]), choice([judging, untrained]), choice([untrained, judging])) == (
        1,
        0,
        1,
    )


def test_on_episodes_the_highest_auc_wins_and_f1_breaks_a_tie():
    scores = [(0.9, 0.9), (0.91, 0.5), (0.91, 0.6), (0.91, 0.6)]
    assert (
        choice([EpisodePredictions(Evaluation(np.array([auc]), np.array([f1]))) for auc, f1 in scores]) == 2
    )


def recorded(folder, predictions, states, **settings):
    """A search that was interrupted. The last model is the untrained encoder, and no checkpoint is there."""
    record = make_record(Folder.at(folder), Study.parse({"task": "own", "objective": "opinions"} | settings))
    for number, each, state in zip(
        [*range(len(states)), -1], predictions, [*states, "finished"], strict=True
    ):
        trial = make_trial(number, [0.9 - 0.01 * number], state)
        trial = trial.but(steps=[trial.best.model_copy(update={"predictions": "left-out"})])
        arrays = {f"left_out/{name}": own for name, own in vars(each.left_out).items() if own is not None}
        tensors = {
            name: torch.tensor(own) for name, own in (arrays | {"seen/counts_N": each.counts_N}).items()
        }
        write_weights(trial_folder(record.folder, number), "left-out", tensors)
        record.save_trial(trial) if number >= 0 else record.update_search(
            frozen=[trial.but(role="untrained")]
        )
    return record


@pytest.mark.parametrize(
    ("state", "quality", "ships", "number"),
    [
        ("finished", 2, "better", 0),
        ("paused", 2, "better", -1),
        ("paused", 3.5, "better", 0),
        ("paused", 1, "trained", 0),
    ],
)
def test_a_trial_that_was_cut_short_must_beat_the_untrained_encoder(tmp_path, state, quality, ships, number):
    assert selected(recorded(tmp_path, models(1, quality, 2), [state], ships=ships)).number == number


def test_pruning_an_interrupted_search_keeps_the_first_trial_and_the_one_that_would_win(tmp_path, store):
    record = recorded(tmp_path / "search", models(0, 2, 2, 2, 3.5, 1), ["finished"] * 4)
    record.save_trial(record.trial(0).but(steps=[record.trial(0).best.model_copy(update={"val_auc": 0.1})]))
    record.links = Links(trial_runs=dict.fromkeys(range(4), "0" * 32))
    assert [trial.number for trial, _ in dispensable(record, store.client(), keep=1)] == [2]


def test_the_fastest_model_survives_pruning_and_is_refused_where_it_was_never_trained(tmp_path, store):
    record = recorded(tmp_path / "search", models(0, 3, 3, 2, 1), ["finished"] * 3)
    record.links = Links(trial_runs=dict.fromkeys(range(3), "0" * 32))
    record.update_search(costs={BERT_BASE: 2, "small": 1})
    launch = SimpleNamespace(encoders=["small"], study=record.study, pretrained=None)
    with pytest.raises(InputError, match="no trial of small"):
        choose_winner(launch, record)
    record.save_trial(record.trial(2).but(params=record.trial(2).params | {"encoder": "small"}))
    assert [trial.number for trial, _ in dispensable(record, store.client(), keep=1)] == [1]
