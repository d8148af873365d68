import numpy as np
import pytest

from vhaf.metrics.shares import Errors
from vhaf.prediction.opinions import ABSENT, KINDS, TAGS, is_kind

STATES = np.array([TAGS.index("negative"), TAGS.index("positive"), ABSENT])
WORLDS = 300  # each is an aspect


def drawn(rows, complaints, recall, generator):
    """A model that takes most of the complaints that it misses for praise."""
    state = generator.choice(3, (rows, WORLDS), p=[complaints, 0.2, 0.8 - complaints])
    said = np.array([[recall, 0.8 - recall, 0.2], [0.03, 0.77, 0.2], [0.005, 0.025, 0.97]])
    if not recall:
        said[:, 0], said[:, 1] = 0, said[:, :2].sum(1)
    return STATES[state], STATES[(generator.random((rows, WORLDS, 1)) > said.cumsum(1)[state]).sum(-1)]


def corrected(labelled, exported, recall):
    generator = np.random.default_rng(0)
    errors = Errors.of(*drawn(300, labelled, recall, generator))
    tags = drawn(1000, exported, recall, generator)[1]
    return errors.corrected(np.array([[is_kind(tags, kind).sum(0)] for kind in KINDS]), np.array([1000]))


@pytest.mark.parametrize("recall", [0.7, 0.25, 0])
@pytest.mark.parametrize(("labelled", "exported"), [(0.1, 0.1), (0.04, 0.3), (0.2, 0.01), (0.005, 0.02)])
def test_the_intervals_cover_the_truth_whatever_the_labelled_rows_share(labelled, exported, recall):
    share, truths = corrected(labelled, exported, recall), np.array([0.2 + exported, 0.2, exported])
    covers = (truths >= share.low[:, 0].T) & (truths <= share.high[:, 0].T)
    mentioned, praised, criticised = covers.mean(0)
    assert min(mentioned, criticised) > 0.92 and praised > 0.85  # which depends on unknown complaints
    assert not ((share.mean < share.low) | (share.mean > share.high)).any()


def test_a_good_model_gets_a_narrow_interval_around_the_truth():
    share = corrected(0.2, 0.3, 0.7)
    assert np.median(share.mean[2]) == pytest.approx(0.3, abs=0.01)
    assert np.median(share.high[2] - share.low[2]) < 0.15


def test_a_model_that_finds_no_complaints_gives_no_share_but_a_bound():
    share = corrected(0.06, 0.06, 0)
    assert np.isnan(share.mean[2]).all() and (share.high[2] == share.high[0]).all()
    assert 0.26 < np.median(share.high[2]) < 0.6


def test_a_label_without_polarity_is_no_error():
    errors = Errors.of(np.array([[TAGS.index("")]]), np.array([[TAGS.index("negative")]]))
    assert errors.rows_K3N.sum((1, 2)).tolist() == [1, 0, 0]
