from types import SimpleNamespace

import pytest

from tests.tuning.records import add_trial, make_record, make_trial
from tuning.driver import selection
from tuning.record.folder import Folder
from tuning.record.selection import Lead
from tuning.studies.study import Study
from vhaf.metrics.estimates import Estimate


@pytest.mark.parametrize(("margin", "winner"), [(0.5, "search"), (0.05, "untrained")])
def test_on_own_classes_a_lucky_untrained_encoder_is_not_shipped(tmp_path, monkeypatch, margin, winner):
    study = Study.parse({"task": "own", "objective": "auc"})
    record = make_record(Folder.at(tmp_path), study)
    trained, untrained = add_trial(record, 0, [0.80]), make_trial(-1, [0.82]).but(role="untrained")
    record.folder.write(untrained.best.checkpoint, b"")
    record.update_search(frozen=[untrained])
    task = SimpleNamespace(lead=lambda *_: Lead(score=0.02, likelihood=Estimate(0.1, margin)))
    monkeypatch.setattr(selection, "score_frozen", lambda *_: None)
    monkeypatch.setattr(selection, "best_checkpoint", lambda *_: {})
    selection._compare_with_untrained(SimpleNamespace(study=study, task=task), record, trained)
    assert record.leader.role == winner
