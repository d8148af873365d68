"""Puts the report together from the record alone."""

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from tuning.record.entries import Trial
from tuning.record.error_analysis import ErrorAnalysis
from tuning.record.outcome import remarks, verdict
from tuning.record.record import REPORT, Record
from tuning.report import figures, parameters
from tuning.report.pages import rendered
from tuning.studies.study import Study
from vhaf.metrics.analysis import Analysis
from vhaf.metrics.diagnosis import ADDED_EXAMPLES
from vhaf.training.steps import LABELS

_LEADERBOARD_ROWS = 20


def write_report(record: Record) -> None:
    record.folder.write(REPORT, render(record).encode())


def render(record: Record) -> str:
    study, leader, trials = record.study, record.leader, record.searched
    findings = ErrorAnalysis.of_leader(record) or ErrorAnalysis()
    shares = parameters.importance(trials, study)
    drawn = _figures(record, study, leader, findings.analysis) if leader else {}
    if shares:
        drawn["importance"] = parameters.importance_figure(shares)
    trained = sum(trial.episodes for trial in trials)
    saved = sum(study.asha.max_episodes - trial.episodes for trial in trials if trial.state == "pruned")
    return rendered(
        "template.html",
        search=record.search,
        study=study,
        leader=leader,
        verdict=verdict(record),
        remarks=remarks(record),
        labels=LABELS,
        trials=trials,
        leaderboard=record.leaderboard(_LEADERBOARD_ROWS),
        trained=trained,
        saved=saved,
        minutes=sum(step.seconds for trial in trials for step in trial.steps) / 60,
        rerun_episodes=sum(trial.episodes for trial in record.trials) - trained,
        fewest_trials=parameters.FEWEST_TRIALS,
        analysis=findings.analysis,
        diagnosis=findings.diagnosis,
        added_examples=ADDED_EXAMPLES,
        figures={name: _embedded(name, each) for name, each in drawn.items()},
        plotly=get_plotlyjs() if drawn else "",
    )


def _figures(record: Record, study: Study, best: Trial, analysis: Analysis | None) -> dict[str, go.Figure]:
    trials, origin = record.searched, best.number if best.origin is None else best.origin
    drawn = {
        "curves": figures.learning_curves(trials, study, origin, record.search.untrained),
        "compute": figures.best_against_compute(trials, study),
        "parallel": parameters.parallel_coordinates(trials, study),
    }
    if analysis:
        drawn["threshold"] = figures.f1_against_threshold(analysis)
        drawn["embedding"] = figures.class_embeddings(analysis)
    return drawn


def _embedded(name: str, drawn: go.Figure) -> str:
    config = {"displaylogo": False, "responsive": True, "modeBarButtons": [["toImage", "autoScale2d"]]}
    return drawn.to_html(config, full_html=False, include_plotlyjs=False, div_id=name)
