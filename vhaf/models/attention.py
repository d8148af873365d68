"""Attention and pooling that ignore padding."""

import torch
from torch import Tensor, nn

from vhaf.compute.linear import Linear
from vhaf.models.head import Tokens


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last dimension, with no weight where `mask` is false."""
    return scores.masked_fill(~mask, -torch.inf).softmax(-1)


def uniform_weights(mask: Tensor, like: Tensor) -> Tensor:
    """Weights that average over the true entries of the last dimension."""
    return mask.to(like.dtype) / mask.sum(-1, keepdim=True)


def pool(weights_BIT: Tensor, tokens: Tokens) -> Tensor:
    """[B, I, D]: each sentence's weighted sum of tokens."""
    return (weights_BIT[..., None, :] @ tokens.states_BITD).squeeze(-2)


def mean_pool(tokens: Tokens) -> Tensor:
    return pool(uniform_weights(tokens.mask_BIT, tokens.states_BITD), tokens)


def standardised(vectors: Tensor) -> Tensor:
    """On one scale whatever the encoder. It stands for batch normalisation, which would join queries."""
    return nn.functional.layer_norm(vectors, [int(vectors.shape[-1])])


def attend(probes_BPD: Tensor, keys_BITD: Tensor, mask_BIT: Tensor) -> Tensor:
    """[B, I, P, T]: for every sentence and probe vector, softmax(probe · key) over the tokens."""
    if torch.jit.is_tracing():  # onnxruntime's einsum is slow
        scores_BIPT = (keys_BITD @ probes_BPD[:, None].transpose(2, 3)).transpose(2, 3)
    else:
        scores_BIPT = torch.einsum("bpd,bitd->bipt", probes_BPD, keys_BITD)
    return masked_softmax(scores_BIPT, mask_BIT[:, :, None])


class SelfAttention(nn.Module):
    """One vector per sentence (Lin et al., 2017): softmax(tanh(A W₁) W₂)ᵀ A."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.w1 = Linear(width, hidden, bias=False)
        self.w2 = nn.Linear(hidden, 1, bias=False)

    def forward(self, tokens: Tokens) -> Tensor:
        return pool(self.weights(tokens), tokens)

    def weights(self, tokens: Tokens) -> Tensor:
        return masked_softmax(self.w2(self.w1(tokens.states_BITD).tanh()).squeeze(-1), tokens.mask_BIT)
