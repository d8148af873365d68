import csv
import io

import numpy as np
from markdown_it import MarkdownIt

from tuning.comparison.tables import ResultsTable, results_of
from vhaf.data.episodes import EpisodeShape
from vhaf.metrics.estimates import Evaluation

MARKUP = "=a|b_c\n*d* <i>&amp; 5% \\x"


def table():
    def runs(*means):
        return {seed: Evaluation(np.full(4, mean), np.full(4, mean / 2)) for seed, mean in enumerate(means)}

    scores = {"base": runs(0.5, 0.6), MARKUP: runs(0.8, 0.901), "half": runs(0.5), "broken": {}}
    shapes = EpisodeShape(), EpisodeShape(ways=10)
    return ResultsTable(
        [each for shape in shapes for each in results_of("my_data", shape, scores, "base")], "base", 2
    )


def test_markdown_has_a_row_for_each_method_and_keeps_names_as_text():
    text = table().markdown()
    assert "| base | 55.00 ± 7.07 | 27.50 ± 3.54 | 55.00 ± 7.07 | 27.50 ± 3.54 |" in text
    assert "85.05 ± 7.14†" in text
    assert "| half | 50.00 (1 of 2 runs) |" in text
    assert "| broken | failed | failed | failed | failed |" in text
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert "<td>=a|b_c *d* &lt;i&gt;&amp;amp; 5% \\x</td>" in page


def test_csv_has_the_test_and_no_formula():
    base, other, _, broken, *_ = csv.DictReader(io.StringIO(table().csv()))
    assert (float(base["auc_mean"]), base["auc_p"]) == (0.55, "")
    assert other["method"] == f"'{MARKUP}"
    assert (round(float(other["auc_difference"]), 4), float(other["auc_p"]) < 0.01) == (0.3005, True)
    assert (broken["runs"], broken["f1_mean"]) == ("0", "")


def test_latex_escapes_names():
    text = table().latex()
    assert r"\begin{tabular}{lrrrr}" in text
    assert r"=a\textbar{}b\_c {*}d{*} \textless{}i\textgreater{}\&amp; 5\% \textbackslash{}x & 85.05" in text
    assert r"\caption{my\_data." in text
