"""What a search is about to do, and what came of it, in a few lines."""

import shlex

from tuning.driver.launch import Launch
from tuning.driver.progress import print_leaderboard
from tuning.record.outcome import remarks, winner_scores
from tuning.record.record import BEST, REPORT, Record
from tuning.studies.duration import format_duration
from tuning.studies.study import Study
from tuning.terminal import complain, say
from tuning.tracking.store import Store, comparison_url
from vhaf.compute import gpu
from vhaf.data.notes import WARNING, counted


def print_plan(launch: Launch, store: Store) -> None:
    task, study, cluster, plan = launch.task, launch.study, launch.cluster, launch.plan
    say(f"Data:      {study.data}: {task}")
    for note in task.notes:
        if note.startswith(WARNING):
            complain(note)
        else:
            say(f"           {note}")
    time, most = study.budget.time, f"{study.asha.max_episodes:,} {study.kind.unit}"
    limit = f" or {format_duration(time)}" if time else ""
    say(f"Budget:    {counted(study.budget.trials, 'trial')}{limit}, each of up to {most}")
    if study.reruns:
        say(f"           and then {study.reruns} full reruns, to confirm the winner")
    at_once = plan.live_limit(cluster.nodes)
    sharing = f"{counted(at_once, 'trial')} at a time, each with {plan.need}"
    if plan.awaits_measurement:
        sharing = "trials share the GPUs as far as their memory allows"
    say(f"Resources: {cluster}; {sharing}")
    say(f"Folder:    {launch.folder}")
    say(f"MLflow:    {store}")
    if (
        not (cluster.address or plan.gpus)
        and study.resources.gpus_per_trial is None
        and (idle := gpu.idle_card())
    ):
        complain(f"warning: {idle}")


def print_outcome(record: Record, study: Study, store: Store) -> None:
    say()
    print_leaderboard(record, study)
    if sentences := record.search.selection.sentences():
        say("\n".join(["", *sentences]))
    if winner := record.search.winner:
        scores = winner_scores(record, study, "{:.4f}".format)
        say(f"\nBest: trial {winner.number}. On the test {study.kind.held_out}: {scores}")
        for line in remarks(record, study):
            say(line)
    if study.data == "sample":
        say("The sample is model-written and model-labelled: its scores are a demonstration, not a result")
    say(f"Model: {record.folder / BEST}")
    say(f"Report: {record.folder / REPORT}\n")
    experiment = record.links.experiment_id
    view = comparison_url(str(store), experiment) if store.is_server and experiment else "vhaf ui"
    say(f"Compare the runs:   {view}")
    if study.kind.knows_classes and record.folder.on_disk:
        say(f"Label sentences:    {shlex.join(['vhaf', 'predict', str(record.folder / BEST), 'new.txt'])}")
    say(f"Promote the winner: {shlex.join(['vhaf', 'promote', str(record.folder)])}")
