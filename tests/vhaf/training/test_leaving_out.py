from dataclasses import replace

import numpy as np
import pytest

from tests.vhaf.training.cases import cross_validation, keyword_rows, split_of
from vhaf.data.row_split import ALWAYS_TRAINED
from vhaf.prediction.from_training import Fitted
from vhaf.training.leaving_out import folds_to_train


@pytest.mark.parametrize(("folds_run", "picked", "models"), [(3, 0, 0), (3, 5, 1), (1, 0, 2)])
def test_only_rows_that_were_trained_on_and_never_left_out_need_a_model(tiny_bert, folds_run, picked, models):
    split = split_of(keyword_rows(60), folds=3)
    fold_R = np.where(np.arange(len(split.folds.rows)) < picked, ALWAYS_TRAINED, split.folds.fold_R)
    trial = cross_validation(tiny_bert, replace(split.folds, fold_R=fold_R), length=1)
    due = folds_to_train(Fitted.from_tensors(trial.checkpoint(trial.step(folds_run))), split.all_rows)
    is_due_R = np.pad((fold_R == ALWAYS_TRAINED) | (fold_R >= folds_run), (0, len(split.test)))
    assert len(due) == models
    assert np.array_equal(sum(due, np.zeros(len(is_due_R))), is_due_R)
