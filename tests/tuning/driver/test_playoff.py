import shutil

import numpy as np
import pytest
import torch

from tests.tuning.records import add_trial, assert_mirrored, make_record, reruns_of
from tuning.driver.selection import close_runs, is_played_off
from tuning.record.folder import Folder
from tuning.record.selection import Selection, contenders_of
from tuning.record.weights import best_checkpoint
from tuning.studies.study import Study
from vhaf.prediction.manifest import read_manifest
from vhaf.training.averaging import mean_encoder


@pytest.mark.parametrize(("most", "expected"), [(0, []), (1, []), (2, [2, 0]), (4, [2, 0, 3])])
def test_only_trials_within_the_leaders_interval_play_off(tmp_path, most, expected):
    record = make_record(Folder.at(tmp_path))
    for number, auc in enumerate([0.948, 0.93, 0.95, 0.945]):
        add_trial(record, number, [auc])
    runs = close_runs(record, Study.parse({"confirmation": {"playoff": most}}))
    assert [trial.number for trial in runs] == expected


def test_after_reruns_the_best_configurations_runs_play_off_however_far_apart(tmp_path):
    record, study = make_record(Folder.at(tmp_path)), Study.parse({"confirmation": {"playoff": 2}})
    for number, auc in enumerate([0.99, 0.985, 0.9, 0.9, 0.9, 0.8, 0.9, 0.95]):
        add_trial(record, number, [auc])
    record.update_search(selection=Selection(close=[(0, 10), (1, 10)]))
    assert is_played_off(record, study)

    def reruns(origin, fresh_aucs):
        scores_RE = np.array([[auc - 0.01, auc + 0.01] for auc in fresh_aucs.values()])
        return reruns_of(origin, list(fresh_aucs), scores_RE, scores_RE)

    scored = [reruns(0, {2: 0.8, 3: 0.8, 4: 0.97}), reruns(1, {5: 0.9, 6: 0.95, 7: 0.85})]
    record.update_search(selection=Selection(reruns=[*range(2, 8)], contenders=contenders_of(scored, "auc")))
    assert [trial.number for trial in close_runs(record, study)] == [6, 5]
    assert not is_played_off(record, study)


def test_a_frozen_layer_counts_as_pretrained_and_the_head_is_the_first_runs():
    def weights(**values):
        return {name.replace("_", "."): torch.tensor([float(value)]) for name, value in values.items()}

    runs = weights(encoder_top=2, head_w=7), weights(encoder_low=3, encoder_top=4, head_other=9)
    found = mean_encoder(weights(encoder_low=1, encoder_top=1, head_w=0), runs)
    assert found == weights(encoder_low=2, encoder_top=3, head_w=7)


@pytest.mark.journey
def test_a_finished_search_plays_off_and_ships_the_winner(machine, store, vhaf, finished):
    shutil.copytree(finished.machine.out, machine.out)
    machine.study, searched = finished.machine.study, machine.record().searched
    flags = ["--set", "playoff=3", "--set", "ships=trained"]
    output = machine.search(*flags).finish()

    record, summary = machine.record(), machine.summary()
    average = record.trials[-1]
    assert record.searched == searched
    assert (average.role, average.averages) == ("average", record.search.selection.close)
    runs = [best_checkpoint(record.folder, record.trial(number)) for number, _ in average.averages]
    averaged = best_checkpoint(record.folder, average)
    name = next(
        name for name in averaged if name.endswith("query.weight") and all(name in run for run in runs)
    )
    torch.testing.assert_close(averaged[name], sum(run[name] for run in runs) / len(runs))
    assert not torch.equal(averaged[name], runs[0][name])

    best, *others = summary["playoff"]
    assert len(others) == len(runs)
    assert best["auc"]["mean"] >= max(each["auc"]["mean"] for each in others)
    assert summary["best"]["number"] == best["trial"]
    assert read_manifest(machine.out / "best").provenance.metrics["val_auc"] == summary["best"]["val_auc"]
    assert "The playoff on fresh episodes goes to" in output
    assert "The playoff" in (machine.out / "report.html").read_text()
    assert_mirrored(record, store.uri)
    assert "Nothing is left to do" in vhaf("search", machine.study, "--out", machine.out, *flags).out
    vhaf("promote", machine.out, "--trial", average.number)
