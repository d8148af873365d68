"""A model that was trained on episodes, scored as it is served: with all classes at once."""

import numpy as np

from vhaf.data.corpus import Corpus
from vhaf.data.rows import Rows
from vhaf.episodic.detector import Detector
from vhaf.errors import InputError
from vhaf.prediction.model import Model
from vhaf.scoring.classifiers import answers_of
from vhaf.scoring.metrics import Estimate

_MOST_ROWS = 1000


def served_f1(detector: Detector, corpus: Corpus, shots: int) -> Estimate | None:
    """Macro-F1 on other sentences, given `shots` of each class. None if that is no valid support set."""
    generator = np.random.default_rng(0)
    rows = Rows.of(corpus.labelled_texts(), corpus.classes)
    is_support_R = np.zeros(len(rows), bool)
    for pool in corpus.examples.values():
        is_support_R[generator.choice(pool, shots, replace=False)] = True
    try:
        classifier = Model(detector).with_support(rows.where(is_support_R).as_examples(), corpus.descriptions)
    except InputError:
        return None
    rest = rows.where(~is_support_R)
    return answers_of(classifier, rest.where(generator.permutation(len(rest)) < _MOST_ROWS)).macro_f1
