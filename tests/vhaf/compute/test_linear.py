import pytest
import torch

from vhaf.compute import linear as module


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("has_bias", [True, False])
def test_onednn_gives_the_stock_outputs_and_gradients(monkeypatch, has_bias):
    monkeypatch.setattr(module, "_mkl_is_slow", lambda: True)
    torch.manual_seed(0)
    inputs = torch.randn(67, 3, 400).transpose(0, 1).requires_grad_()
    layer, upstream = module.Linear(400, 300, bias=has_bias), torch.randn(3, 67, 300)
    ours, stock = layer(inputs), torch.nn.functional.linear(inputs, layer.weight, layer.bias)
    assert "OneDnn" in ours.grad_fn.next_functions[0][0].name()
    gradients = (torch.autograd.grad(each, [inputs, *layer.parameters()], upstream) for each in (ours, stock))
    torch.testing.assert_close(ours, stock, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
