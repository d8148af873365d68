import pytest
import torch

from vhaf.encoder.dropout import add_with_dropout


def dropout(values, rate):
    return add_with_dropout(torch.zeros_like(values), values, rate)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_all_four_elements_of_a_draw_drop_at_the_rate(rate):
    dropped = dropout(torch.ones(100_000, 4), rate) == 0
    assert dropped.float().mean(0).tolist() == pytest.approx(
        [rate] * 4, abs=4 * (rate * (1 - rate) / 1e5) ** 0.5
    )


def test_neighbours_drop_independently():
    assert (torch.corrcoef(dropout(torch.ones(50_000, 8), 0.1).T) - torch.eye(8)).abs().max() < 0.02


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_survivors_and_their_gradients_are_scaled_up(dtype):
    values = torch.ones(7, 13, dtype=dtype, requires_grad=True)
    result = dropout(values, 0.2)
    result.sum().backward()
    assert result.dtype == dtype
    assert result.unique().tolist() == [0, 1.25]
    assert torch.equal(values.grad, result)


def test_the_seed_decides_the_mask():
    first, second = dropout(torch.ones(99), 0.5), dropout(torch.ones(99), 0.5)
    torch.manual_seed(0)
    assert torch.equal(dropout(torch.ones(99), 0.5), first)
    assert not torch.equal(second, first)
