"""Losses that several methods use. Each is a mean over episodes, and within them over sentences."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.models.attention import uniform_weights
from vhaf.models.head import Output


def cross_entropy(output: Output, labels_BQN: Tensor) -> Tensor:
    """A query's labels share its probability equally."""
    scores = output.scores_BQN
    return -(uniform_weights(labels_BQN, scores) * scores.log_softmax(-1)).sum(-1).mean()


def squared_error(output: Output, labels_BQN: Tensor) -> Tensor:
    """Between the probabilities and the labels, normalised to sum to 1."""
    probabilities = output.probabilities_BQN
    return (probabilities - uniform_weights(labels_BQN, probabilities)).square().sum(-1).mean()


def contrastive(vectors_BAD: Tensor, class_BA: Tensor, weights_BAA: Tensor, temperature: float) -> Tensor:
    """Draws the A vectors of each class together. A pair counts in the denominator by its weight.

    A pair of weight 0 does not exist, and a vector without a partner of its class adds nothing.
    """
    directions = normalize(vectors_BAD, dim=-1)
    similarity_BAA = directions @ directions.mT / temperature
    itself_AA = torch.eye(class_BA.shape[1], dtype=torch.bool, device=class_BA.device)
    weights_BAA = weights_BAA * ~itself_AA
    partners_BAA = (class_BA[:, :, None] == class_BA[:, None, :]) & (weights_BAA > 0)
    has_partner_BA = partners_BAA.any(-1)
    log_weights_BAA = torch.where(has_partner_BA[..., None], weights_BAA, 1).log()
    log_share_BAA = similarity_BAA - (similarity_BAA + log_weights_BAA).logsumexp(-1, keepdim=True)
    loss_BA = -(log_share_BAA * partners_BAA).sum(-1) / partners_BAA.sum(-1).clamp(min=1)
    return (loss_BA.sum(-1) / has_partner_BA.sum(-1).clamp(min=1)).mean()
