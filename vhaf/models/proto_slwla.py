"""Proto-SLWLA: Wang and Iwaihara's sentence-level weighted prototypical network with label augmentation,
2023. Equation numbers are the paper's. The augmentation (Eq. 4) is in `vhaf.augmentation`."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from vhaf.models.attention import attend, masked_softmax, mean_pool, pool, uniform_weights
from vhaf.models.head import Head, Output, Support, ThresholdSetting, Tokens
from vhaf.models.threshold_banks import ConstantBank
from vhaf.settings import Settings


class ProtoSLWLAParams(Settings):
    tau: float = Field(0.3, gt=0, lt=1)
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


class ProtoSLWLA(Head[Tensor]):
    Params = ProtoSLWLAParams
    threshold_params = ("tau",)

    def __init__(self, width: int, params: ProtoSLWLAParams) -> None:
        super().__init__(width, params)
        self.params = params
        self.word_attention = DynamicAttention(width, params.e_m)
        self.sentence_attention = DynamicAttention(width, params.e_m)
        self.gate = nn.Linear(2, 1)
        # A random sign would survive training, and label guidance would help or hurt by the seed.
        nn.init.ones_(self.gate.weight)

    @staticmethod
    def paper_params(ways: int, shots: int) -> dict[str, Any]:
        return {"m": 1, "max_tokens": 50, "episodes_per_update": 4 if ways <= 5 else 2, "patience": 3}

    def summarise(self, support: Support) -> Tensor:
        """[B, N, D]: the prototypes."""
        r_BSD = self._denoise(support)
        shortest_BSD = support.of_own_class(self._shortest(support, r_BSD))
        scores_BS = self.sentence_attention(shortest_BSD, r_BSD)  # Eq. 9
        gamma_BNS = masked_softmax(scores_BS[:, None], support.members_BNS)  # Eq. 10
        return gamma_BNS @ r_BSD  # Eq. 11

    def classify(self, classes: Tensor, queries: Tokens) -> Output:
        h = queries.states_BITD
        attention_BQNT = attend(classes, h.tanh(), queries.mask_BIT)  # Eq. 12
        distance_BQN = torch.linalg.vector_norm(attention_BQNT @ h - classes[:, None], dim=-1)  # Eq. 13
        return Output(
            -distance_BQN, torch.full_like(classes[..., 0], self.params.tau), attention_BQNT, classes
        )

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        probabilities = output.probabilities_BQN
        return (probabilities - uniform_weights(labels_BQN, probabilities)).square().sum(-1).mean()  # Eq. 14

    def threshold_bank(self, settings: list[ThresholdSetting]) -> ConstantBank:
        return ConstantBank(settings)

    def _denoise(self, support: Support) -> Tensor:
        """Word-level attention: one vector r per support sentence."""
        h, mask = support.sentences.states_BITD, support.sentences.mask_BIT
        common_BND = uniform_weights(support.members_BNS, h) @ mean_pool(support.sentences)  # Eq. 1
        common_BS1D = support.of_own_class(common_BND)[:, :, None]
        beta_BST = masked_softmax(self.word_attention(common_BS1D, h), mask)  # Eq. 2, 3
        label_BS1D = support.of_own_class(mean_pool(support.label_text))[:, :, None]
        alpha_BST = cosine_similarity(label_BS1D, h, dim=-1)  # Eq. 5
        theta_BST = self.gate(torch.stack([alpha_BST, beta_BST], -1)).squeeze(-1)  # Eq. 6
        return pool(masked_softmax(theta_BST, mask), support.sentences)  # Eq. 7, 8

    @staticmethod
    def _shortest(support: Support, r_BSD: Tensor) -> Tensor:
        """[B, N, D]: r of each class's shortest sentence. Ties are averaged, so order cannot matter."""
        lengths_BS = support.sentences.mask_BIT.sum(-1)
        lengths_BNS = torch.where(support.members_BNS, lengths_BS[:, None], torch.inf)
        return uniform_weights(lengths_BNS == lengths_BNS.amin(-1, keepdim=True), r_BSD) @ r_BSD
