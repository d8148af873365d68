"""Model folders and support sets that the prediction tests share."""

import numpy as np

from tests.vhaf.helpers import SHAPE, build_detector, sample
from vhaf.prediction.manifest import Provenance
from vhaf.prediction.model_folder import save_model


def save_untrained(encoder, folder, **params):
    provenance = Provenance(episode=SHAPE, seed=0, episodes=0, data_fingerprint="", classes={}, metrics={})
    save_model(build_detector(encoder, params), provenance, folder)
    return folder


def support_rows(*counts, split="test"):
    """So many sentences of the sample for each of its first classes, with one label each."""
    corpus = sample(split)
    single = [row for row in corpus.table.to_pylist() if len(row["labels"]) == 1]
    return [
        {"text": text, "labels": [name]}
        for name, count in zip(corpus.classes, counts, strict=False)
        for text in [row["text"] for row in single if row["labels"] == [name]][:count]
    ]


def score_table(predictions):
    return np.array([list(prediction.scores.values()) for prediction in predictions])
