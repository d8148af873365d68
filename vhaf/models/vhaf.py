"""VHAF: Peng, Chen, Shou and Chen, "Variational Hybrid-Attention Framework for Multi-Label Few-Shot
Aspect Category Detection", AAAI 2024. Equation numbers are the paper's."""

from dataclasses import dataclass
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from vhaf.linear import Linear
from vhaf.models.attention import SelfAttention, attend, uniform_weights
from vhaf.models.gaussian import Gaussian
from vhaf.models.head import Head, Output, Separation, Support, ThresholdSetting, Tokens
from vhaf.models.threshold_banks import NetworkBank
from vhaf.models.thresholds import ThresholdNetwork, focal_loss
from vhaf.settings import Settings


class VHAFParams(Settings):
    lambda_: float = Field(1.0, alias="lambda", ge=0)
    gamma: float = Field(5.0, ge=0)
    alpha: float = Field(0.8, ge=0, le=1)
    d1: int = Field(256, ge=1)
    d3: int = Field(1024, ge=1)
    d4: int = Field(256, ge=1)


@dataclass(frozen=True)
class Probes:
    """The vectors with which the hybrid attention looks at a sentence."""

    aspect_BND: Tensor  # e
    instance_BSD: Tensor  # o
    members_BNS: Tensor


@dataclass(frozen=True)
class Aspects:
    probes: Probes
    prior_BNZ: Gaussian
    separation: Separation
    thresholds_BN: Tensor


class VHAF(Head[Aspects]):
    Params = VHAFParams
    threshold_params = ("lambda", "gamma", "alpha")

    def __init__(self, width: int, params: VHAFParams) -> None:
        super().__init__(width, params)
        self.params = params
        self.self_attention = SelfAttention(width, params.d1)
        self.w3 = Linear(2 * width, params.d3, bias=False)
        self.w_mean = Linear(params.d3, width, bias=False)  # d_z = d, as in the paper
        self.w_log_variance = Linear(params.d3, width, bias=False)
        self.threshold = ThresholdNetwork(width, params.d4)

    @staticmethod
    def paper_params(ways: int, shots: int) -> dict[str, Any]:
        per_update = 2 if (ways, shots) == (5, 5) else 1
        return {"gamma": shots, "alpha": 1 - 1 / ways, "episodes_per_update": per_update, "patience": 5}

    def summarise(self, support: Support) -> Aspects:
        probes = Probes(  # Eq. 2
            self.self_attention(support.label_text),
            self.self_attention(support.sentences),
            support.members_BNS,
        )
        m_BSNE, _ = self._hybrid_attention(probes, support.sentences)
        own_BS1E = m_BSNE.take_along_dim(support.assignment_BS[..., None, None], dim=2)
        prior_BNZ = self._distribution(own_BS1E).aggregate(probes.members_BNS.mT)  # Eq. 10
        separation = self._separation(m_BSNE, prior_BNZ, ~support.labels_BSN)
        thresholds_BN = separation.where_known(self.threshold(separation.divergence_BNZ))  # Eq. 13
        return Aspects(probes, prior_BNZ, separation, thresholds_BN)

    def classify(self, classes: Aspects, queries: Tokens) -> Output:
        m_BQNE, attention_BQNT = self._hybrid_attention(classes.probes, queries)
        divergence_BQNZ = self._distribution(m_BQNE).divergence_from(classes.prior_BNZ.unsqueeze(1))
        scores_BQN = -divergence_BQNZ.sum(-1)  # Eq. 11
        return Output(
            scores_BQN, classes.thresholds_BN, attention_BQNT, classes.prior_BNZ.mean, classes.separation
        )

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        log_odds = output.log_odds_BQN
        cross_entropy = binary_cross_entropy_with_logits(log_odds, labels_BQN.to(log_odds.dtype))  # Eq. 12
        margin_BQN = output.probabilities_BQN.detach() - output.thresholds_BN[:, None]
        focal = focal_loss(margin_BQN, labels_BQN, gamma=self.params.gamma, alpha=self.params.alpha)
        return cross_entropy + self.params.lambda_ * focal  # Eq. 16

    def threshold_bank(self, settings: list[ThresholdSetting]) -> NetworkBank:
        return NetworkBank(settings, self.threshold)

    def parameter_groups(self) -> list[list[nn.Parameter]]:
        # Clipped with the rest, the threshold network would let λ scale every other update.
        rest = [weight for name, weight in self.named_parameters() if not name.startswith("threshold.")]
        return [rest, list(self.threshold.parameters())]

    def _hybrid_attention(self, probes: Probes, sentences: Tokens) -> tuple[Tensor, Tensor]:
        """Every sentence's embedding m for every class (E = 2D), and the mean of the two attentions."""
        h, mask = sentences.states_BITD, sentences.mask_BIT
        alpha_BINT = attend(probes.aspect_BND, h, mask)  # Eq. 1
        beta_BIST = attend(probes.instance_BSD, h, mask)  # Eq. 3
        beta_BINT = torch.einsum("bns,bist->bint", uniform_weights(probes.members_BNS, h), beta_BIST)  # Eq. 4
        return torch.cat([alpha_BINT @ h, beta_BINT @ h], -1), (alpha_BINT + beta_BINT) / 2  # Eq. 5

    def _distribution(self, m: Tensor) -> Gaussian:
        hidden = self.w3(m)
        return Gaussian(self.w_mean(hidden), self.w_log_variance(hidden))  # Eq. 9

    @torch.no_grad()
    def _separation(self, m_BSNE: Tensor, prior_BNZ: Gaussian, lacks_BSN: Tensor) -> Separation:
        """The r of Eq. 13."""
        has_negatives_BN = lacks_BSN.any(1)
        negative_BNZ = self._distribution(m_BSNE).aggregate(lacks_BSN | ~has_negatives_BN[:, None])
        return Separation(negative_BNZ.divergence_from(prior_BNZ), has_negatives_BN)
