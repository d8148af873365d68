"""The table of faults in docs/reference/search.md, with real drivers, workers and training."""

import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from tests.tuning.driver.uninterrupted import assert_as_if_uninterrupted
from tests.tuning.launching import wait_until
from tests.tuning.records import assert_mirrored
from tuning.record.folder import Folder
from tuning.record.record import Record


def held_in_mid_trial(machine, *arguments, episodes=4):
    seen = len(machine.events())
    launched = machine.search(*arguments, faults={"hold_at": episodes})
    launched.wait_for(lambda: any(event["episodes"] >= episodes for event in machine.events()[seen:]))
    return launched


@pytest.mark.journey
def test_a_killed_driver_resumes_and_a_larger_budget_extends(machine, store, vhaf, finished):
    shutil.copytree(finished.machine.out, machine.out)
    machine.study = finished.machine.study
    ended = machine.record().trials

    launched = held_in_mid_trial(machine, "--trials", 40, episodes=2)
    refusal = vhaf("search", machine.study, "--out", machine.out, status=1).err
    assert f"in use by process {launched.process.pid}" in refusal
    launched.wait_for(lambda: machine.record().trials[-1].steps)
    launched.process.kill()
    # Ray's two idle agents spend a further minute trying to tell the dead head.
    wait_until(lambda: all("Agent" in each.name() for each in machine.processes()), 60, machine.processes)
    killed = machine.record().trials
    assert (killed[-1].state, killed[-1].episodes) == ("running", 2)

    machine.release_trials()
    output = machine.search("--trials", len(killed) + 1, faults={}).finish()
    record = machine.record()
    assert f"Trial {killed[-1].number} goes on from 2 episodes" in output
    assert record.trials[: len(killed) - 1] == killed[:-1]
    assert record.trials[: len(ended)] == ended
    assert len({str(trial.params) for trial in record.trials}) == len(record.trials) == len(killed) + 1
    assert_as_if_uninterrupted(record, killed[-1].number)
    assert_mirrored(record, store.uri)


@pytest.mark.parametrize("way", ["vhaf stop", pytest.param("SIGTERM", marks=pytest.mark.journey)])
def test_a_stop_or_a_signal_closes_the_record_within_the_grace_of_a_job(machine, store, vhaf, way):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it
    launched = held_in_mid_trial(machine)
    launched.wait_for(
        lambda: machine.record().trials[0].episodes == 4 and machine.summary()["trials"][0]["run_id"]
    )
    number = signal.SIGTERM if way == "SIGTERM" else signal.SIGINT
    assert "Running: trial 0, vhaf, at 4 batches" in vhaf("status", machine.out).out
    if way == "vhaf stop":
        assert "State:   interrupted" in vhaf("stop", machine.out).out
    else:
        launched.process.send_signal(number)
        wait_until(lambda: machine.summary()["state"] == "interrupted", 3)
    assert "The same command resumes" in launched.finish(128 + number)
    wait_until(lambda: not machine.processes(), 10, machine.processes)
    assert [(trial["state"], trial["episodes"]) for trial in machine.summary()["trials"]] == [
        ("interrupted", 4)
    ]
    vhaf("sync", machine.out)
    assert_mirrored(machine.record(), store.uri)


@pytest.mark.journey
def test_trials_that_fail_are_recorded_and_the_search_goes_on(machine, store):
    faults = {"0": "die once", "1": "raise", "2": "memory", "3": "nan", "4": "die", "5": "memory once"}
    faults |= {"6": "loses its files"}
    settings = ["retries=1", "min_steps=4", "keep_checkpoints=all"]
    output = machine.search("--trials", 7, *(f"--set={each}" for each in settings), faults=faults).finish()
    record = machine.record()
    states = ["finished", "failed", "failed", "diverged", "failed", "finished", "finished"]
    assert [trial.state for trial in record.trials] == states
    causes = [
        "ZeroDivisionError: a bug in the model",
        "out of memory",
        "not finite",
        "its worker died 2 times",
    ]
    for trial, cause in zip(record.trials[1:5], causes, strict=True):
        assert cause in trial.error
        assert trial.error in output

    def begun(number, key="episodes"):
        return [event[key] for event in machine.events() if event["trial"] == number]

    assert (begun(0), begun(1), begun(4)) == ([0, 2, 4, 4, 6], [0], [0, 0])
    assert begun(2, "pieces") == [None, 1024, 256]
    assert (begun(5), begun(5, "pieces")) == ([0, 2, 2, 4, 6], [None, None, 1024, 1024, 1024])
    assert "The last step of trial 6 did not reach the folder" in output
    for number in (0, 6):
        assert_as_if_uninterrupted(record, number)
        steps = record.trial(number).steps
        improved = [all(step.score > each.score for each in steps[:at]) for at, step in enumerate(steps)]
        assert [bool(step.checkpoint) for step in steps] == improved
    assert_mirrored(record, store.uri)


@pytest.mark.long
def test_a_trial_that_rays_memory_monitor_kills_goes_on_in_pieces(machine):
    memory, ballast = psutil.virtual_memory(), 4 * 10**9
    threshold = 1 - (memory.available - ballast) / memory.total  # the driver and Ray take the rest
    settings = {"RAY_memory_usage_threshold": f"{threshold:.2f}"}
    output = machine.search(
        "--trials", 1, faults={"0": "fills the node", "ballast": ballast}, environment=settings
    ).finish()
    assert "Trial 0 ran out of memory, and goes on in smaller pieces" in output
    assert [(trial.state, trial.ran_out) for trial in machine.record().trials] == [("finished", 1)]


@pytest.mark.parametrize("during", ["test", pytest.param("trial", marks=pytest.mark.long)])
@pytest.mark.journey
def test_sigterm_to_every_process_ends_the_search_at_once(machine, during):
    launched = machine.search(
        "--trials", 1, "--set=test_episodes=100000", faults={"hold_at": 2 if during == "trial" else 99}
    )
    launched.wait_for(
        lambda: ("is now scored on the test" if during == "test" else "at 2 episodes") in launched.output
    )
    time.sleep(2)
    processes = machine.processes()
    # If its control store outlives the node, Ray ends the driver from a thread of its own, as SIGKILL would.
    stores = [each for each in launched.process.children() if each.name() == "gcs_server"]
    for process in launched.process, *stores:
        process.terminate()
    wait_until(lambda: not set(stores) & set(machine.processes()), 10)
    for process in set(processes) - {launched.process, *stores}:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    wait_until(lambda: launched.process.poll() is not None, 10, lambda: launched.output)
    assert "The same command resumes" in launched.finish(128 + signal.SIGTERM)
    assert machine.summary()["state"] == "interrupted"


@pytest.mark.journey
def test_a_search_whose_trials_all_fail_stops_early(machine, store):
    output = machine.search("--trials", 100, faults={"all": "raise"}).finish(1)
    assert output.splitlines()[-1].startswith("error: all 4 trials failed")
    assert output.endswith("a bug in the model\n")
    assert machine.summary()["state"] == "failed"
    assert_mirrored(machine.record(), store.uri)


@pytest.mark.journey
def test_time_ends_a_search_and_more_time_extends_it(machine, vhaf):
    assert "5s was too short for a whole trial" in machine.search("--time", "5s").finish()
    assert_mirrored(machine.record(), machine.record().links.tracking_uri)
    assert [(trial.state, trial.episodes) for trial in machine.record().trials] == [("paused", 2)]
    assert "Nothing is left to do" in vhaf("search", machine.study, "--out", machine.out, "--time", "5s").out
    machine.search("--time", "1h").finish()
    record = machine.record()
    assert [trial.has_ended for trial in record.trials] == [True] * 4
    assert_as_if_uninterrupted(record, 0)


@pytest.mark.long
def test_two_searches_create_one_embedded_store_together(machine, store):
    shutil.rmtree(machine.vhaf_home)
    folders = [machine.folder / name for name in "ab"]
    for launched in [machine.search("--out", folder) for folder in folders]:
        assert "warning" not in launched.finish()
    for folder in folders:
        assert_mirrored(Record.open(Folder.at(folder)), store.uri)


@pytest.mark.long
def test_a_full_disk_ends_the_search_and_loses_no_step(machine, store):
    disk = machine.folder / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "none", disk]).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        machine.out = disk / "search"
        launched = held_in_mid_trial(machine)
        launched.wait_for(lambda: machine.record().trials[0].episodes == 4)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(20 * 2**20))
        machine.release_trials()
        assert "No space left on device" in launched.finish(1)
        assert machine.record().trials[0].episodes == 4
        (disk / "filler").unlink()
        machine.search().finish()
        assert_as_if_uninterrupted(machine.record(), 0)
        assert_mirrored(machine.record(), store.uri)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.long
def test_memory_stays_flat_over_thirty_trials_in_one_worker(machine, cached_model):
    encoder = cached_model("sentence-transformers/all-MiniLM-L6-v2").folder
    settings = [f"encoder={encoder}", "frozen_layers={int: [2, 5]}", "max_steps=1", "cache_gb=0.02"]
    machine.search("--trials", 30, *(f"--set={each}" for each in settings), faults={}).finish()
    events = machine.events()
    assert (len(events), len({event["pid"] for event in events})) == (30, 1)
    early, late = (max(event["memory"] for event in part) for part in (events[:15], events[15:]))
    print(f"most memory: {early / 1e6:.0f} MB in trials 1 to 15, {late / 1e6:.0f} MB in trials 16 to 30")
    assert late - early < 100e6  # keeping each trial's weights and moments would add about 1,000 MB
