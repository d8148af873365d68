"""One launch of a comparison: column after column, each resumed from its record."""

from dataclasses import dataclass
from functools import partial

from tuning.cluster.nodes import Cluster
from tuning.comparison import runs
from tuning.comparison.folders import Column, claim, comparison_folder, data_name
from tuning.comparison.grid import column_studies, methods_of, reference_of
from tuning.comparison.tables import ResultsTable, results_of
from tuning.driver.estimates import print_estimates
from tuning.driver.launch import Launch, store_for_launch
from tuning.driver.lifecycle import launched, mirrored, opened
from tuning.driver.progress import print_plan
from tuning.driver.signals import Interruption
from tuning.driver.supervisor import TrialQueue
from tuning.driver.trials import run_trials
from tuning.record.entries import Trial
from tuning.record.pinned import Pinned
from tuning.studies.study import Study
from tuning.terminal import say


@dataclass(frozen=True)
class Outcome:
    table: ResultsTable
    failed: list[Trial]


def compare(
    study_name: str, study: Study, out: str | None, interruption: Interruption, *, dry_run: bool
) -> Outcome | None:
    methods = methods_of(study)
    against, folder = reference_of(study, methods), comparison_folder(out, study_name, study)
    studies = column_studies(study, len(methods) * study.compare.seeds)
    columns = [Column.open(each, folder) for each in studies]  # so that no mistake waits for its turn
    say(f"Methods:   {', '.join(method.name for method in methods)}")
    say(f"Seeds:     {study.compare.seeds}; tested against {against}")
    cluster = Cluster.find()
    interruption.listen()
    results, failed = [], []
    for column in columns:
        say()
        store = store_for_launch(column.folder)
        pinned = column.earlier.revisions if column.earlier else {}
        find, narrowed = Pinned(column.folder, pinned), [each.study for each in methods]
        launch = Launch.prepare(column.task, column.folder, cluster, interruption, find, narrowed)
        print_plan(launch, store)
        if dry_run:
            print_estimates(launch, is_pruned=False)
            continue
        claim(folder)
        with opened(launch, study_name) as record:
            record.update_search(revisions=pinned | launch.pretrained.revisions())
            wanted = partial(runs.wanted_runs, record, column.task.study, methods, launch.pretrained.depths)
            with mirrored(record, store, interruption):
                if record.search.state != "finished" or not all(map(runs.is_done, runs.by_seed(wanted()))):
                    with launched(launch, record) as launch:
                        run_trials(launch, record, TrialQueue(runs.by_seed(wanted())))
                        runs.score_on_test(launch, record, runs.by_seed(wanted()))
        scores = {name: runs.scores_by_seed(record, own) for name, own in wanted().items()}
        results += results_of(
            data_name(column.task.study, studies), column.task.study.trained_shape, scores, against
        )
        failed += [trial for trial in runs.by_seed(wanted()) if trial.has_failed]
        table = ResultsTable(results, against, study.compare.seeds, study.kind.scored_on)
        for suffix, text in (("md", table.markdown()), ("csv", table.csv()), ("tex", table.latex())):
            folder.write(f"table.{suffix}", text.encode())
    if dry_run:
        return None
    say(f"\nTables: table.md, table.csv and table.tex in {folder}\n")
    return Outcome(table, failed)
