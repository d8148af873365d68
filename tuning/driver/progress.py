"""A live table on a terminal, plain lines in a log, and the leaderboard."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from tuning.record.entries import Trial, ranked
from tuning.record.record import Record
from tuning.studies.study import Study
from tuning.terminal import printable, say
from vhaf.data.notes import counted
from vhaf.training.steps import LABELS

_LEADERBOARD_ROWS = 10


def _settings(trial: Trial, study: Study) -> str:
    return trial.purpose or study.describe(trial.kept_params)


def _table(trials: Sequence[Trial], study: Study, *, with_settings: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in (
        "trial",
        "model",
        "state",
        study.kind.unit,
        *(f"val {LABELS[name]}" for name in study.kind.measures),
    ):
        table.add_column(heading, justify="left" if heading in ("model", "state") else "right", no_wrap=True)
    if with_settings:
        table.add_column("parameters", overflow="fold")
    for trial in trials:
        scores = [f"{trial.best.measures[name]:.4f}" if trial.steps else "" for name in study.kind.measures]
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


def print_leaderboard(record: Record, study: Study) -> None:
    console = Console(width=None if Console().is_terminal else 220)
    with console.capture() as captured:
        console.print(_table(record.leaderboard(_LEADERBOARD_ROWS), study, with_settings=True))
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
    say(f"{counted(len(record.searched), 'trial')}: {tally(record.searched)}")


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
