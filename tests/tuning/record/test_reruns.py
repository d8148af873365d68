import numpy as np

from tests.tuning.records import make_record, make_trial
from tuning.record.entries import Selection
from tuning.record.folder import Folder
from tuning.record.reruns import _mean, confirmation, described


def test_the_interval_of_three_seeds_covers_their_mean_as_often_as_it_says():
    found = [_mean(list(each)) for each in np.random.default_rng(0).normal(0.9, 0.01, (600, 3))]
    assert 0.93 <= np.mean([abs(each["mean"] - 0.9) <= each["margin"] for each in found]) <= 0.97


def test_the_best_mean_comes_first_and_a_single_run_is_left_out(tmp_path):
    record = make_record(Folder.at(tmp_path))
    runs = [(0, 0.99), (0, 0.89), (1, 0.95), (1, 0.96), (None, 0.8), (None, 0.82), (2, 1.0)]
    for number, (origin, auc) in enumerate(runs):
        record.save_trial(make_trial(number, [auc]).but(origin=origin, role="rerun"))
    record.update_search(selection=Selection(reruns=list(range(len(runs)))))
    assert [each["trials"] for each in confirmation(record)] == [[3, 2], [0, 1], [5, 4]]
    assert described(record)[2].startswith(
        "Over 2 further seeds, the paper's setting of vhaf has validation AUC 81.00% ± 12.71"
    )
