"""One launch of a comparison: column after column, each resumed from its record."""

from dataclasses import dataclass

from tuning.cluster.nodes import Cluster
from tuning.comparison import runs
from tuning.comparison.folders import Column, claim, comparison_folder, data_name
from tuning.comparison.grid import Method, column_studies, methods_of, reference_of
from tuning.comparison.tables import ResultsTable, results_of
from tuning.driver import outline
from tuning.driver.estimates import print_estimates
from tuning.driver.launch import Launch, store_for_launch
from tuning.driver.lifecycle import launched, mirrored
from tuning.driver.signals import Interruption
from tuning.record.entries import Trial
from tuning.record.lock import exclusive
from tuning.record.opening import open_or_create
from tuning.record.pinned import Pinned
from tuning.record.record import Record
from tuning.studies.inputs import PretrainedModels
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
        pinned, narrowed = (
            column.earlier.revisions if column.earlier else {},
            [each.study for each in methods],
        )
        launch = Launch.prepare(
            column.task, column.folder, cluster, interruption, Pinned(column.folder, pinned), narrowed
        )
        pretrained = launch.pretrained
        outline.print_plan(launch, store)
        if dry_run:
            print_estimates(launch, is_pruned=False)
            continue
        claim(folder)
        with exclusive(column.folder, interruption.request) as guard:
            record = open_or_create(
                column.folder, study_name, column.task, column.fingerprint, pretrained, guard
            )
            record.update_search(revisions=pinned | pretrained.revisions())
            wanted = _Wanted(record, column.study, methods, pretrained)
            with mirrored(record, store, interruption):
                if record.search.state != "finished" or not all(map(runs.is_done, wanted.runs())):
                    with launched(launch, record) as launch:
                        runs.train(launch, record, wanted.runs())
                        runs.score_on_test(launch, record, wanted.runs())
        scores = {name: runs.scores_by_seed(record, own) for name, own in wanted.by_method().items()}
        results += results_of(data_name(column.study, studies), column.study.trained_shape, scores, against)
        failed += [trial for trial in wanted.runs() if trial.has_failed]
        table = ResultsTable(results, against, study.compare.seeds, study.kind.scored_on)
        for suffix, text in (("md", table.markdown()), ("csv", table.csv()), ("tex", table.latex())):
            folder.write(f"table.{suffix}", text.encode())
    if dry_run:
        return None
    say(f"\nTables: table.md, table.csv and table.tex in {folder}\n")
    return Outcome(table, failed)


@dataclass(frozen=True)
class _Wanted:
    """A column's runs, as its record has them at each call."""

    record: Record
    study: Study
    methods: list[Method]
    pretrained: PretrainedModels

    def by_method(self) -> dict[str, list[Trial]]:
        return runs.wanted_runs(self.record, self.study, self.methods, self.pretrained.depths)

    def runs(self) -> list[Trial]:
        return runs.by_seed(self.by_method())
