import math

import pytest
import torch
from torch.testing import assert_close

from vhaf.models.gaussian import Gaussian


def aggregate(means, log_variances, members):
    mean, log_variance = (torch.tensor(values).view(1, -1, 1, 1) for values in (means, log_variances))
    result = Gaussian(mean, log_variance).aggregate(torch.tensor(members).view(1, -1, 1))
    return result.mean.item(), result.log_variance.item()


@pytest.mark.parametrize("shift", [-200.0, 0.0, 200.0])
def test_eq_10_holds_where_float32_precisions_would_overflow_or_vanish(shift):
    # Precisions in the ratio 1 : 3.
    result = aggregate([0.0, 4.0], [shift, shift - math.log(3)], [True, True])
    assert result == pytest.approx((3, shift - math.log(2)), abs=1e-4)


def test_a_non_member_has_no_say_however_certain_it_is():
    assert aggregate([1.0, 9.0], [0.5, -1e4], [True, False]) == (1, 0.5)


def test_the_divergence_is_that_of_torch_distributions():
    torch.manual_seed(0)
    q, p = (Gaussian(torch.randn(50).double(), 3 * torch.randn(50).double()) for _ in range(2))
    normals = (torch.distributions.Normal(g.mean, (g.log_variance / 2).exp()) for g in (q, p))
    assert_close(q.divergence_from(p), torch.distributions.kl_divergence(*normals))
