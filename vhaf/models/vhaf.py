"""VHAF: Peng, Chen, Shou and Chen, "Variational Hybrid-Attention Framework for Multi-Label Few-Shot
Aspect Category Detection", AAAI 2024. Equation numbers are the paper's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from vhaf.compute.linear import Linear, linear
from vhaf.models.attention import SelfAttention, attend, uniform_weights
from vhaf.models.gaussian import Gaussian
from vhaf.models.head import Head, Output, Support, ThresholdBank, ThresholdSetting, Tokens
from vhaf.models.refinement import Refinement
from vhaf.models.threshold_banks import ConstantBank, NetworkBank
from vhaf.models.thresholds import Separation, ThresholdNetwork, focal_loss
from vhaf.settings import Settings


class VHAFParams(Settings):
    lambda_: float = Field(1.0, alias="lambda", ge=0)
    gamma: float = Field(5.0, ge=0)
    alpha: float = Field(0.8, ge=0, le=1)
    d1: int = Field(256, ge=1)
    d3: int = Field(1024, ge=1)
    d4: int = Field(256, ge=1)
    refinement: bool = False  # our own step, which scores in place of Eq. 11
    tau0: float = Field(0.5, gt=0, lt=1)  # where the learnt thresholds start; 0.5 is Eq. 13 as printed
    # The paper's ablations.
    attention: Literal["hybrid", "aspect", "instance", "none"] = "hybrid"
    variational: bool = True
    learned_threshold: bool = True
    tau: float = Field(0.3, gt=0, lt=1)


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
    separation: Separation | None
    thresholds_BN: Tensor
    refinement: Refinement | None


class VHAF(Head[Aspects]):
    Params = VHAFParams
    threshold_params = ("lambda", "gamma", "alpha", "tau0", "tau")
    refines_itself = True  # from both of its attentions, and with its learnt thresholds

    def __init__(self, width: int, params: VHAFParams) -> None:
        super().__init__(width, params)
        self.params, self.needs_counterexamples = params, params.refinement
        self.self_attention = SelfAttention(width, params.d1)
        d2 = 2 * width if params.attention == "hybrid" else width
        if params.variational:
            self.w3 = Linear(d2, params.d3, bias=False)
            self.w_mean = Linear(params.d3, width, bias=False)  # d_z = d, as in the paper
            self.w_log_variance = Linear(params.d3, width, bias=False)
        if params.learned_threshold:
            self.threshold = ThresholdNetwork(width if params.variational else d2, params.d4, params.tau0)

    @staticmethod
    def paper_params(ways: int, shots: int) -> dict[str, Any]:
        per_update = 2 if (ways, shots) == (5, 5) else 1
        return {"gamma": shots, "alpha": 1 - 1 / ways, "episodes_per_update": per_update, "patience": 5}

    @classmethod
    def active_threshold_params(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return ("lambda", "gamma", "alpha", "tau0") if params["learned_threshold"] else ("tau",)

    @classmethod
    def idle_params(cls, params: Mapping[str, Any]) -> set[str]:
        of_part = {"learned_threshold": "d4", "variational": "d3"}
        return super().idle_params(params) | {name for part, name in of_part.items() if not params[part]}

    def summarise(self, support: Support) -> Aspects:
        probes = Probes(  # Eq. 2
            self.self_attention(support.label_text),
            self.self_attention(support.sentences),
            support.members_BNS,
        )
        m_BSNE, _ = self._hybrid_attention(probes, support.sentences)
        own_BS1E = m_BSNE.take_along_dim(support.assignment_BS[..., None, None], dim=2)
        prior_BNZ = self._distribution(own_BS1E).aggregate(probes.members_BNS.mT)  # Eq. 10
        refinement = self._refinement(support, probes, m_BSNE) if self.params.refinement else None
        if not self.params.learned_threshold:
            constant_BN = torch.full_like(prior_BNZ.mean[..., 0], self.params.tau)
            return Aspects(probes, prior_BNZ, None, constant_BN, refinement)
        separation = self._separation(m_BSNE, prior_BNZ, ~support.labels_BSN)
        thresholds_BN = separation.where_known(self.threshold(separation.divergence_BNZ))  # Eq. 13
        return Aspects(probes, prior_BNZ, separation, thresholds_BN, refinement)

    def classify(self, classes: Aspects, queries: Tokens) -> Output:
        trained_BQN = None
        if classes.refinement:
            with torch.no_grad():
                scores_BQN, attention_BQNT = classes.refinement(queries)
            if self.training:
                trained_BQN, _ = self._scores(classes, queries)
        else:
            scores_BQN, attention_BQNT = self._scores(classes, queries)
        thresholds_BQN = classes.thresholds_BN[:, None].expand_as(scores_BQN)
        means_BND = classes.prior_BNZ.mean
        return Output(scores_BQN, thresholds_BQN, attention_BQNT, means_BND, classes.separation, trained_BQN)

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        trained = output if output.trained_BQN is None else replace(output, scores_BQN=output.trained_BQN)
        log_odds = trained.log_odds_BQN
        cross_entropy = binary_cross_entropy_with_logits(log_odds, labels_BQN.to(log_odds.dtype))  # Eq. 12
        if not self.params.learned_threshold:
            return cross_entropy
        margin_BQN = output.probabilities_BQN.detach() - output.thresholds_BQN
        focal = focal_loss(margin_BQN, labels_BQN, gamma=self.params.gamma, alpha=self.params.alpha)
        return cross_entropy + self.params.lambda_ * focal  # Eq. 16

    def threshold_bank(self, settings: list[ThresholdSetting]) -> ThresholdBank:
        learned = self.params.learned_threshold
        return NetworkBank(settings, self.threshold) if learned else ConstantBank(settings)

    def _hybrid_attention(self, probes: Probes, sentences: Tokens) -> tuple[Tensor, Tensor]:
        """Every sentence's embedding m for every class, of width E, and the mean of the attentions."""
        h, mask, kind = sentences.states_BITD, sentences.mask_BIT, self.params.attention
        attentions = []  # each [B, I, N, T]
        if kind in ("hybrid", "aspect"):
            attentions.append(attend(probes.aspect_BND, h, mask))  # Eq. 1
        if kind in ("hybrid", "instance"):
            beta_BIST = attend(probes.instance_BSD, h, mask)  # Eq. 3
            shares_BNS = uniform_weights(probes.members_BNS, h)
            attentions.append(shares_BNS[:, None] @ beta_BIST)  # Eq. 4
        if kind == "none":
            ways = probes.members_BNS.shape[1]
            attentions.append(self.self_attention.weights(sentences)[:, :, None].expand(-1, -1, ways, -1))
        return torch.cat([each @ h for each in attentions], -1), torch.stack(attentions).mean(0)  # Eq. 5

    def _scores(self, classes: Aspects, queries: Tokens) -> tuple[Tensor, Tensor]:
        m_BQNE, attention_BQNT = self._hybrid_attention(classes.probes, queries)
        divergence_BQNZ = self._distribution(m_BQNE).divergence_from(classes.prior_BNZ.unsqueeze(1))
        return -divergence_BQNZ.sum(-1), attention_BQNT  # Eq. 11

    @torch.no_grad()
    def _refinement(self, support: Support, probes: Probes, m_BSNE: Tensor) -> Refinement:
        labels_BNNE, _ = self._hybrid_attention(probes, support.label_text)
        return Refinement.of(support, torch.cat([m_BSNE, labels_BNNE], 1))

    def _distribution(self, m: Tensor) -> Gaussian:
        if not self.params.variational:
            # With unit variances, Eq. 10 is a plain mean and Eq. 11 half the squared distance.
            return Gaussian(m, torch.zeros_like(m))
        # An export multiplies the matrices once, and skips the wide layer. So may a large batch.
        if torch.jit.is_tracing() or (not self.training and self._is_cheaper_folded(m)):
            outer = (self.w_mean, self.w_log_variance)
            return Gaussian(*(linear(m, each.weight @ self.w3.weight) for each in outer))
        hidden = self.w3(m)
        return Gaussian(self.w_mean(hidden), self.w_log_variance(hidden))  # Eq. 9

    def _is_cheaper_folded(self, m: Tensor) -> bool:
        inputs, wide, outputs = m.shape[-1], self.params.d3, 2 * self.w_mean.out_features
        rows = m.numel() // inputs
        return (wide + rows) * inputs * outputs < rows * wide * (inputs + outputs)

    @torch.no_grad()
    def _separation(self, m_BSNE: Tensor, prior_BNZ: Gaussian, lacks_BSN: Tensor) -> Separation:
        """The r of Eq. 13."""
        has_negatives_BN = lacks_BSN.any(1)
        negative_BNZ = self._distribution(m_BSNE).aggregate(lacks_BSN | ~has_negatives_BN[:, None])
        return Separation(negative_BNZ.divergence_from(prior_BNZ), has_negatives_BN)
