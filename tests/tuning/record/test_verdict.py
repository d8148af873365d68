import pytest

from tests.tuning.records import add_trial, make_record, make_trial
from tuning.record.entries import Winner
from tuning.record.folder import Folder
from tuning.record.verdict import verdict
from tuning.studies.study import Study


@pytest.mark.parametrize(
    ("aucs", "state", "advice"),
    [
        ([0.8, 0.85], "paused", "More time or a GPU should pay: the best trial had only 2 of 3 steps, and"),
        ([0.8, 0.85, 0.9], "finished", "Longer trials may pay: trial 0 gained +5.0 AUC"),
        ([0.8, 0.9, 0.901], "finished", "Longer trials are unlikely to pay"),
    ],
)
@pytest.mark.parametrize(("other_auc", "is_named"), [(0.7, True), (0.5, False)])
def test_advice_follows_the_curve_and_names_a_leading_encoder_that_got_no_trial(
    tmp_path, aucs, state, advice, other_auc, is_named
):
    space = {"encoder": ["some/first", "some/other"], "model": {"vhaf": {}}}
    study = Study.parse({"space": space, "asha": {"min_steps": 1, "max_steps": 3}})
    record = make_record(Folder.at(tmp_path), study)
    first, other = (make_trial(0).params | {"encoder": name} for name in space["encoder"])
    trial = add_trial(record, 0, aucs, state, first)
    record.update_search(
        frozen=[make_trial(-1, [0.6], params=first), make_trial(-1, [other_auc], params=other)],
        winner=Winner(number=0, episodes=trial.episodes, at=0, test={}),
    )
    on_time, *on_encoders = verdict(record, study)
    assert on_time.startswith(advice)
    assert on_encoders == ["These encoders need more time or a GPU, and were not trained: other"] * is_named
