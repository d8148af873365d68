"""What a search prints: its plan, a live table or plain lines in a log, and its ending."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from tuning.driver.launch import Launch
from tuning.record.entries import Trial, ranked
from tuning.record.outcome import enough_time, remarks, verdict
from tuning.record.record import BEST, REPORT, Record
from tuning.studies.duration import format_duration
from tuning.studies.study import Study
from tuning.terminal import complain, printable, say
from tuning.tracking.store import Store, comparison_url
from vhaf.compute import gpu
from vhaf.data.notes import WARNING, counted
from vhaf.training.steps import LABELS

_LEADERBOARD_ROWS = 10
_IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"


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
        say(f"           and then {study.reruns} reruns on further seeds, outside that budget")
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


def _settings(trial: Trial, study: Study) -> str:
    return trial.purpose or study.describe(trial.kept_params)


def _table(trials: Sequence[Trial], study: Study, *, with_settings: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in (
        "trial",
        "model",
        "state",
        study.kind.unit,
        *(fill(f"val {LABELS[name]}", 9) for name in study.measures),
    ):
        table.add_column(heading, justify="left" if heading in ("model", "state") else "right", no_wrap=True)
    if with_settings:
        table.add_column("parameters", overflow="fold")
    for trial in trials:
        found = trial.best.measures if trial.steps else {}
        scores = [f"{found[name]:.2%}" if name in found else "" for name in study.measures]
        cells = [
            str(trial.number) if trial.number >= 0 else "-",
            trial.model,
            trial.state,
            str(trial.episodes),
            *scores,
        ]
        table.add_row(*map(Text, [*cells, printable(_settings(trial, study))] if with_settings else cells))
    return table


def tally(trials: Sequence[Trial]) -> str:
    return ", ".join(
        f"{count} {state}" for state, count in Counter(trial.state for trial in trials).most_common()
    )


def print_outcome(record: Record, store: Store) -> None:
    console = Console(width=None if Console().is_terminal else 220)
    with console.capture() as captured:
        console.print(_table(record.leaderboard(_LEADERBOARD_ROWS), record.study, with_settings=True))
    print("\n".join(["", *(line.rstrip() for line in captured.get().splitlines())]))
    say(f"{counted(len(record.searched), 'trial')}: {tally(record.searched)}\n")
    experiment = record.links.experiment_id
    view = comparison_url(str(store), experiment) if store.is_server and experiment else "vhaf ui"
    say(f"Model:     {record.folder / BEST}\nReport:    {record.folder / REPORT}\nRuns:      {view}")
    say("".join(f"{remark}.\n" for remark in remarks(record)))
    for sentence in verdict(record):
        say(f"{sentence}.")
    if time := enough_time(record):
        say(f"Next, run the same command with --time {time}")
        return
    promote = shlex.join(["promote", str(record.folder)])
    say(f"Next, promote it: vhaf {promote}")
    if _IN_A_JOB in os.environ:
        say(f"If only the cluster reaches that folder: ray job submit -- python -m tuning {promote}")


class Progress:
    def __init__(self, study: Study, *, every_step: bool) -> None:
        self._study, self._every_step = study, every_step

    def started(self, trial: Trial) -> None:
        if self._every_step:
            start = f"goes on from {trial.episodes} {self._study.kind.unit}" if trial.steps else "starts"
            what = trial.purpose if trial.method else f"{trial.model} {_settings(trial, self._study)}"
            say(f"Trial {trial.number} {start}: {what}")

    def advanced(self, trial: Trial) -> None:
        if trial.has_failed:
            say(f"Trial {trial.number} {trial.state}: {trial.error}")
        elif self._every_step:
            ending = "" if trial.state == "running" else f", {trial.state}"
            say(f"Trial {trial.number} at {trial.steps[-1].describe(self._study.kind.unit)}{ending}")


@contextmanager
def show_progress(record: Record, study: Study) -> Iterator[Progress]:
    console = Console()
    if not console.is_interactive:
        yield Progress(study, every_step=True)
        return

    def current() -> Table:
        trials = record.trials
        running = [trial for trial in trials if trial.state == "running"]
        others = [trial for trial in ranked(trials) if trial.state != "running"]
        table = _table(
            [*running, *others][: max(3, console.height - 6)], study, with_settings=console.width >= 160
        )
        table.caption = f"{len(record.searched)} of {study.budget.trials} trials: {tally(record.searched)}"
        if reruns := [trial for trial in trials if trial.confirms]:
            table.caption += f"; reruns: {tally(reruns)}"
        return table

    with Live(get_renderable=current, console=console, refresh_per_second=1, transient=True):
        yield Progress(study, every_step=False)
