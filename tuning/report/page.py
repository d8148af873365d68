"""Puts the report together from the record alone."""

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from tuning.record.entries import Trial, ranked
from tuning.record.findings import Findings
from tuning.record.record import REPORT, Record
from tuning.report import parameters, progress_figures, winner_figures
from tuning.studies.study import Study
from vhaf.analysis import Analysis

_LEADERBOARD_ROWS = 20


def write_report(record: Record) -> None:
    record.folder.write(REPORT, render(record).encode())


def render(record: Record) -> str:
    study, leader, trials = Study.parse(record.search.study), record.leader, record.searched
    analysis = findings.analysis if (findings := Findings.of_leader(record)) else None
    figures = _figures(trials, study, leader, analysis) if leader else {}
    trained = sum(trial.episodes for trial in trials)
    saved = sum(study.asha.max_episodes - trial.episodes for trial in trials if trial.state == "pruned")
    pages = Environment(
        loader=PackageLoader("tuning.report", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["percent"] = lambda fraction: f"{100 * fraction:.2f}"
    return pages.get_template("template.html").render(
        search=record.search,
        study=study,
        leader=leader,
        test=record.search.winner.test if record.search.winner and record.winner_is_current else None,
        edges=list(parameters.edge_warnings(leader, study)) if leader else [],
        trials=trials,
        leaderboard=ranked(trials)[:_LEADERBOARD_ROWS],
        trained=trained,
        saved=saved,
        minutes=sum(step.seconds for trial in trials for step in trial.steps) / 60,
        rerun_episodes=sum(trial.episodes for trial in record.trials) - trained,
        fewest_trials=parameters.FEWEST_TRIALS,
        analysis=analysis,
        figures={name: _embedded(name, drawn) for name, drawn in figures.items()},
        plotly=get_plotlyjs() if figures else "",
    )


def _figures(
    trials: list[Trial], study: Study, leader: Trial, analysis: Analysis | None
) -> dict[str, go.Figure]:
    origin = leader.number if leader.origin is None else leader.origin
    figures = {
        "curves": progress_figures.learning_curves(trials, study.asha, origin),
        "compute": progress_figures.best_against_compute(trials, study.asha),
        "parallel": parameters.parallel_coordinates(trials, study),
    }
    if shares := parameters.importance(trials, study):
        figures["importance"] = parameters.importance_figure(shares)
    if analysis:
        figures["threshold"] = winner_figures.f1_against_threshold(analysis)
        figures["embedding"] = winner_figures.class_embeddings(analysis)
    return figures


def _embedded(name: str, drawn: go.Figure) -> str:
    config = {"displaylogo": False, "responsive": True, "modeBarButtons": [["toImage", "autoScale2d"]]}
    return drawn.to_html(config, full_html=False, include_plotlyjs=False, div_id=name)
