from functools import partial

import pytest
import torch
from torch.testing import assert_close

from vhaf.encoder.grouped import GroupedLayout
from vhaf.encoder.layout import ScatteredLayout

HEADS, WIDTH = 2, 8
LAYOUTS = {
    "grouped": partial(GroupedLayout, independent=False),
    "independent": partial(GroupedLayout, independent=True),
    "scattered": partial(ScatteredLayout, like=torch.empty(0, WIDTH)),
}


@pytest.fixture(params=LAYOUTS)
def layout(request):
    return LAYOUTS[request.param]


def nearness(length):
    distance = torch.arange(length) - torch.arange(length)[:, None]
    return torch.stack([distance.sin(), -distance.abs() / 5])


def one_at_a_time(query, key, value, lengths, by_distance):
    contexts = []
    for sentence in zip(query.split(lengths), key.split(lengths), value.split(lengths), strict=True):
        bias = by_distance(len(sentence[0])) if by_distance else [0] * HEADS
        heads = zip(*(part.chunk(HEADS, -1) for part in sentence), bias, strict=True)
        contexts.append(
            torch.cat([(q @ k.T / q.shape[1] ** 0.5 + b).softmax(-1) @ v for q, k, v, b in heads], -1)
        )
    return torch.cat(contexts)


@pytest.mark.parametrize(
    "lengths", [[1], [4, 4, 4], [1, 2, 2, 3, 30, 30, 41, 90], [7, 2, 7, 85, 1, 2]], ids=str
)
@pytest.mark.parametrize("by_distance", [None, nearness])
def test_each_sentence_attends_to_itself_alone(layout, lengths, by_distance):
    torch.manual_seed(0)
    inputs = [torch.randn(sum(lengths), WIDTH, requires_grad=True) for _ in range(3)]
    found = layout(lengths, HEADS, by_distance).attend(torch.cat(inputs, 1), 0.0)
    expected = one_at_a_time(*inputs, lengths, by_distance)
    assert_close(found, expected)
    direction = torch.randn_like(found)
    assert_close(
        torch.autograd.grad(found, inputs, direction), torch.autograd.grad(expected, inputs, direction)
    )


def test_attention_dropout_is_noisy_and_unbiased(layout):
    torch.manual_seed(0)
    lengths = [5, 6, 7, 8] * 50
    query, key = torch.randn(2, sum(lengths), WIDTH)
    context = layout(lengths, HEADS).attend(torch.cat([query, key, torch.ones_like(key)], 1), 0.3)
    assert context.mean().item() == pytest.approx(1, abs=0.03)
    assert context.std() > 0.2


def test_an_independent_sentence_has_the_same_bits_alone_and_among_its_equals():
    torch.manual_seed(0)
    for length in range(1, 20):
        among = torch.randn(3 * length, 3 * 384)
        alone = GroupedLayout([length], 12, independent=True).attend(among[:length], 0)
        assert torch.equal(GroupedLayout([length] * 3, 12, independent=True).attend(among, 0)[:length], alone)


def test_the_gradient_under_dropout_is_the_slope_under_the_same_mask(layout):
    lengths = [2, 3, 3, 60]

    def attend(projections):
        torch.manual_seed(1)
        return layout(lengths, HEADS).attend(projections, 0.4)

    torch.manual_seed(0)
    point, direction = torch.randn(2, sum(lengths), 3 * WIDTH)
    output = attend(point.requires_grad_())
    (gradient,) = torch.autograd.grad(output.square().sum(), point)
    ahead, behind = (attend(point + step * direction).square().sum() for step in (1e-2, -1e-2))
    assert (gradient * direction).sum().item() == pytest.approx((ahead - behind).item() / 2e-2, rel=5e-3)
