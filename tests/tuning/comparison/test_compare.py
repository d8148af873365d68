import csv
import io
import json

import pytest
from mlflow import MlflowClient

from tests.tuning.launching import BIN
from tests.tuning.records import assert_mirrored
from tuning.record.folder import Folder
from tuning.record.record import Record


@pytest.mark.journey
def test_a_comparison_survives_a_kill_grows_and_agrees_with_train_and_evaluate(machine, store, vhaf):
    study = json.loads(machine.study.read_text())
    study["space"]["model"]["prototypical"] = {}
    variants = {"words": {"model": "vhaf", "m": 1, "variational": False}, "again": {"model": "vhaf"}}
    study["compare"] = {"variants": variants, "shapes": [[3, 2], [2, 1]], "seeds": 2}
    machine.study.write_text(json.dumps(study))
    arguments = ["compare", machine.study, "--out", machine.out, "--models", "vhaf,prototypical"]

    launched = machine.start(BIN / "vhaf", *arguments, "--seeds", "1")
    launched.wait_for(lambda: "Trial 1 at" in launched.output)
    assert "Trial 1 starts: words with seed 0" in launched.output
    machine.kill()
    (first,) = machine.out.glob("3-way-2-shot-*")
    before = Record.open(Folder.at(first)).trial(0)
    machine.start(BIN / "vhaf", *arguments).finish()

    records = [Record.open(Folder.at(path)) for path in sorted(machine.out.glob("*-way-*"))]
    assert len(records) == 2
    for record in records:
        assert [(trial.method, trial.seed, trial.state, trial.episodes) for trial in record.trials] == [
            (method, seed, "finished", 8) for seed in (0, 1) for method in ("vhaf", "words", "prototypical")
        ]
        assert_mirrored(record, store.uri)
    assert record.trial(0).steps == before.steps
    run = MlflowClient(store.uri).get_run(record.links.trial_runs[1]).data
    assert (run.tags["method"], run.metrics["test_f1"]) == ("words", record.trial(1).test["test_f1"])

    printed = vhaf(*arguments, "--format", "csv", "--against", "again").out  # nothing to run, so no Ray
    assert printed == (machine.out / "table.csv").read_text()
    rows = {row["method"]: row for row in csv.DictReader(io.StringIO(printed)) if row["ways"] == "3"}
    assert list(rows) == ["vhaf", "words", "again", "prototypical"]
    assert (rows["vhaf"]["auc_difference"], rows["vhaf"]["auc_p"]) == ("0.0", "1.0")
    tests = [trial.test["test_auc"] for trial in record.trials if trial.method == "prototypical"]
    assert float(rows["prototypical"]["auc_mean"]) == pytest.approx(sum(tests) / 2)

    settings = [f"--set={each}" for each in ("model=prototypical", "seed=1", "ways=3", "shots=2")]
    vhaf("train", machine.study, *settings, "--out", "alone")
    alone = json.loads(vhaf("evaluate", "alone", "--data", "sample", "--episodes", 6, "--json").out)
    assert alone["auc"] == pytest.approx(tests[1], abs=0.01)
    vhaf("promote", first, "--trial", 2)
    vhaf("report", first)
    vhaf("prune", first, "--keep", 1, "--yes")
    assert {int(path.parent.name) for path in first.rglob("checkpoint-*")} == {0, 2, record.leader.number}
    assert vhaf(*arguments, "--format", "csv", "--against", "again").out == printed


def test_a_folder_with_other_files_is_refused(machine, vhaf):
    assert "holds other files" in vhaf("compare", machine.study, "--out", machine.folder, status=2).err


def test_a_shape_that_the_data_cannot_fill_is_refused_before_any_run(machine, vhaf):
    vhaf("compare", machine.study, "--set", "shapes=[[3, 2], [50, 2]]", "--out", machine.out, status=2)
    assert not machine.out.exists()
