import pytest
import torch
from torch import nn

from vhaf.encoder.casting import joined_weights


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
def test_weights_and_gradients_have_the_bits_of_a_cast_for_each(dtype):
    torch.manual_seed(0)
    sizes = [[(4, 4), (4, 3), (4, 4)], [(6, 4)], [(4, 6)], [(6, 2), (6, 1)]]
    layers = [[nn.Linear(*size) for size in own] for own in sizes]
    found = [tensor for pair in joined_weights(layers, dtype) for tensor in pair]
    expected = [
        torch.cat([getattr(layer, name).to(dtype) for layer in own])
        for own in layers
        for name in ("weight", "bias")
    ]
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    weights = [weight for own in layers for layer in own for weight in layer.parameters()]
    directions = list(map(torch.randn_like, expected))
    gradients = (torch.autograd.grad(each, weights, directions) for each in (found, expected))
    torch.testing.assert_close(*gradients, rtol=0, atol=0)
