import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from mlflow import MlflowClient
from playwright.sync_api import sync_playwright

from tests.tuning.launching import tiny_study
from tests.tuning.records import add_trial, make_record
from tuning.record.error_analysis import ErrorAnalysis
from tuning.record.folder import Folder
from tuning.record.record import ANALYSIS, Record
from tuning.report.page import write_report
from vhaf.data.dataset import SAMPLE
from vhaf.data.rows import Rows
from vhaf.metrics.answers import Answers
from vhaf.metrics.diagnosis import Diagnosis

MARKUP = """</script><img src=x onerror="window.hit=1"><a href="http://127.0.0.1:9/">&amp; %{x} {{ 7*7 }}"""


@pytest.fixture
def browse():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page, trouble = browser.new_context(offline=True).new_page(), []
        page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
        page.on("console", lambda message: message.type != "error" or trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))

        def open_page(path):
            page.goto(path.as_uri())
            return page

        yield open_page
        browser.close()
    assert trouble == []


@pytest.mark.journey
def test_a_warm_started_search_on_marked_up_data_leaves_a_whole_report(
    machine, store, finished, browse, tiny_bert
):
    rows = [
        json.loads(line) for path in sorted(SAMPLE.glob("*.jsonl")) for line in path.read_text().splitlines()
    ]
    marked = [
        {"text": MARKUP + row["text"], "labels": [f"<b>{each}</b>" for each in row["labels"]]} for row in rows
    ]
    (machine.cwd / "marked.json").write_text(json.dumps(marked))
    machine.study.write_text(json.dumps(tiny_study(tiny_bert, asha={"episodes_per_step": 2, "max_steps": 2})))
    machine.out = machine.folder / "<i>search"
    machine.search("--data", "marked.json", "--trials", 8, "--warm-start", finished.machine.out).finish()
    record, earlier = machine.record(), finished.machine.record().leader
    assert record.trials[0].params == earlier.kept_params | {"m": 0}

    page = browse(machine.out / "report.html")
    for figure in ("curves", "compute", "importance", "parallel", "threshold", "embedding"):
        assert page.locator(f"#{figure} .trace path").count() > 0, figure
    assert page.inner_text("h1") == "<i>search"
    assert f"AUC {record.search.winner.test['test_auc']:.1%}" in page.inner_text("#verdict")
    assert page.locator("#leaderboard tr").count() == 10
    assert "untrained encoder" in page.locator("#curves .legendtext").all_text_contents()
    assert page.inner_text("#mistakes td").startswith(MARKUP)
    classes = sorted(record.search.classes["val"])
    assert sorted(page.locator("#classes td:first-child").all_inner_texts()) == classes
    assert page.locator("#embedding .legendtext").all_text_contents() == [name[:40] for name in classes]
    assert page.locator("body img, body b, body i, body a[href]").count() == 0
    assert page.evaluate("window.hit") is None
    attached = MlflowClient(store.uri).download_artifacts(record.links.run_id, "report.html")
    assert Path(attached).read_bytes() == (machine.out / "report.html").read_bytes()


def test_a_report_can_be_had_at_any_time(vhaf, store, browse, tmp_path):
    record = make_record(Folder.at(tmp_path / "search"))
    vhaf("report", "search")
    assert "No trial has a score yet" in browse(tmp_path / "search" / "report.html").inner_text("#verdict")
    add_trial(record, 0, [0.8, 0.9], "running")
    add_trial(record, 1, [0.7], "pruned")
    add_trial(record, 2, [], "failed")
    vhaf("sync", "search")
    vhaf("report", "search")
    page = browse(tmp_path / "search" / "report.html")
    assert "leads with validation AUC 90.00 ± 1.00" in page.inner_text("#verdict")
    assert "cut by ASHA" in page.locator("#curves .legendtext").all_text_contents()
    assert "saved up to 3,590" in page.inner_text("#saved")
    run_id = json.loads(record.folder.read("summary.json"))["mlflow"]["run_id"]
    assert "report.html" in [each.path for each in MlflowClient(store.uri).list_artifacts(run_id)]
    assert "not a search folder" in vhaf("report", ".", status=2).err


def test_users_classes_stay_text_in_the_diagnosis(finished_own, browse, tmp_path):
    record = Record.open(Folder.at(shutil.copytree(finished_own.machine.out, tmp_path / "search")))
    rows = Rows.of([("none", ["<b>a"]), ("one", ["<b>a"]), ("two", ["<i>b"])], ["<b>a", "<i>b"])
    scores = np.array([[0.0, 1], [1, 0], [0, 1]])
    diagnosis = Diagnosis.of(rows, Answers(scores, scores > 0, rows.labels_RN), np.full(2, 0.5), np.ones(2))
    ErrorAnalysis(winner_at=record.search.winner.at, diagnosis=diagnosis).write(record.folder, ANALYSIS)
    write_report(record)
    page = browse(tmp_path / "search" / "report.html")
    assert page.locator("#confused td").all_inner_texts() == ["<b>a", "<i>b", "1"]
    assert page.locator("#classes tr").count() == page.locator("#more-examples tr").count() == 3
    assert page.locator("body img, body b, body i, body a[href]").count() == 0
