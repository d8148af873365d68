"""What Proto-AWATT, LDF, Proto-SLW and Proto-SLWLA share: attention over the words of examples and of
queries. Equation numbers are those of Proto-SLWLA's paper."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from vhaf.models.attention import attend, masked_softmax, mean_pool, pool
from vhaf.models.head import Classes, Output, Support, Tokens
from vhaf.models.losses import squared_error
from vhaf.models.metric_head import MetricHead, MetricParams


class DenoisingParams(MetricParams):
    e_m: int = Field(4, ge=1)


class DynamicAttention(nn.Module):
    """The score v · tanh(Wᵛ h), where Wᵛ is a linear layer's output for v repeated e_M times (Eq. 2, 9).

    Wᵛ[i, j] = s[i] v[j] + b[i] with s the layer's row sums, so Wᵛ h = s (v · h) + b Σh: no d × d matrix.
    """

    def __init__(self, width: int, e_m: int) -> None:
        super().__init__()
        self.linear = nn.Linear(e_m, width)

    def forward(self, v: Tensor, h: Tensor) -> Tensor:
        s, b = self.linear.weight.sum(1), self.linear.bias
        transformed = s * (v * h).sum(-1, keepdim=True) + b * h.sum(-1, keepdim=True)
        return (v * transformed.tanh()).sum(-1)


class LabelGate(nn.Linear):
    """Joins each word's likeness to the label with its other weight."""

    def __init__(self) -> None:
        super().__init__(2, 1)
        # A random sign would survive training, and label guidance would help or hurt by the seed.
        nn.init.ones_(self.weight)

    def guide(self, support: Support, beta_BST: Tensor) -> Tensor:
        label_BS1D = support.of_own_class(mean_pool(support.label_text))[:, :, None]
        alpha_BST = cosine_similarity(label_BS1D, support.sentences.states_BITD, dim=-1)  # Eq. 5
        return self(torch.stack([alpha_BST, beta_BST], -1)).squeeze(-1)  # Eq. 6


class DenoisingHead(MetricHead[Classes]):
    Params = DenoisingParams

    def __init__(self, width: int, params: Any) -> None:
        super().__init__(width, params)
        self.params = params
        self.word_attention = DynamicAttention(width, params.e_m)

    @staticmethod
    def paper_params(ways: int, shots: int) -> dict[str, Any]:
        """As in LDF's code, which holds Proto-AWATT too."""
        return {"episodes_per_update": 2 if (ways, shots) == (5, 5) else 1, "patience": 3}

    def word_scores(self, support: Support) -> Tensor:
        """[B, S, T]: how well each word fits what the examples of its class have in common."""
        common_BND = support.class_means(mean_pool(support.sentences))  # Eq. 1
        common_BS1D = support.of_own_class(common_BND)[:, :, None]
        return self.word_attention(common_BS1D, support.sentences.states_BITD)  # Eq. 2, 3

    def denoise(self, support: Support) -> Tensor:
        """[B, S, D]: one vector r for each support sentence."""
        weights_BST = masked_softmax(self.word_scores(support), support.sentences.mask_BIT)  # Eq. 7
        return pool(weights_BST, support.sentences)  # Eq. 8

    def measure(self, prototypes_BND: Tensor, queries: Tokens) -> tuple[Output, Tensor]:
        """The output, and [B, Q, N, D] how each query, as each class reads it, differs from that class."""
        h = queries.states_BITD
        attention_BQNT = attend(prototypes_BND, h.tanh(), queries.mask_BIT)  # Eq. 12
        difference_BQND = attention_BQNT @ h - prototypes_BND[:, None]
        distance_BQN = torch.linalg.vector_norm(difference_BQND, dim=-1)  # Eq. 13
        return self.output(-distance_BQN, attention_BQNT, prototypes_BND), difference_BQND

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        return squared_error(output, labels_BQN)  # Eq. 14
