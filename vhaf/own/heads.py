"""VHAF and Proto-SLWLA for classes that are known in advance.

What the papers compute from each episode's support set is computed once here, from the label texts and a
few examples, and is then learnt. Each class gets a logit of its own, and 0 stands for "none". Equation
numbers are the papers'. I sentences, N classes, T tokens, D the encoder's width.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, normalize

from vhaf.compute.linear import Linear
from vhaf.models.attention import attend, masked_softmax, pool
from vhaf.models.head import Tokens
from vhaf.models.thresholds import focal_loss
from vhaf.settings import Settings


class HeadParams(Settings):
    scale: float = Field(15.0, gt=0)
    example_share: float = Field(0.4, ge=0, le=1)


class OwnHead(nn.Module, ABC):
    Params: ClassVar[type[HeadParams]] = HeadParams
    threshold_params: ClassVar[tuple[str, ...]] = ()  # thresholds are fitted, not searched

    def __init__(self, width: int, params: Any, classes: int) -> None:
        super().__init__()
        self.params = params
        self.vectors_ND = nn.Parameter(torch.zeros(classes, width))
        self.bias_N = nn.Parameter(torch.zeros(classes))

    @abstractmethod
    def summarise(self, label_D: Tensor, examples: Tokens) -> Tensor:
        """[D]: what a class's examples have in common."""

    @abstractmethod
    def read(self, sentences: Tokens) -> tuple[Tensor, Tensor]:
        """[I, N, D], each sentence as each class reads it, and the attention [I, N, T]."""

    def start(self, labels_ND: Tensor, examples_ND: Tensor, centre_D: Tensor) -> None:
        """A class starts between its name and what sets its examples apart from the average sentence."""
        share = self.params.example_share
        mixed_ND = (1 - share) * normalize(labels_ND) + share * normalize(examples_ND - centre_D)
        self.vectors_ND.copy_(normalize(mixed_ND))

    def forward(self, sentences: Tokens) -> tuple[Tensor, Tensor]:
        """The logits [I, N], and the attention [I, N, T]."""
        read_IND, attention_INT = self.read(sentences)
        # Between unit vectors, half the squared distance is 1 - cosine.
        cosine_IN = (read_IND * normalize(self.vectors_ND)).sum(-1) / read_IND.norm(dim=-1).clamp(min=1e-6)
        return self.params.scale * cosine_IN + self.bias_N, attention_INT

    def loss(self, logits_IN: Tensor, labels_IN: Tensor, positive_weight_N: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits_IN, labels_IN.float(), pos_weight=positive_weight_N)

    def class_parameters(self) -> list[nn.Parameter]:
        """Those that `head_lr` drives. The head's layers go with the encoder."""
        return list(self.parameters(recurse=False))


class VHAFParams(HeadParams):
    lambda_: float = Field(1.0, alias="lambda", ge=0)
    gamma: float = Field(2.0, ge=0)
    alpha: float = Field(0.8, ge=0, le=1)
    d3: int = Field(256, ge=1)


class VHAF(OwnHead):
    Params = VHAFParams

    def __init__(self, width: int, params: VHAFParams, classes: int) -> None:
        super().__init__(width, params, classes)
        self.aspect_ND = nn.Parameter(torch.zeros(classes, width))  # e
        self.w3, self.w_mean = Linear(width, params.d3, bias=False), Linear(params.d3, width, bias=False)
        nn.init.zeros_(self.w_mean.weight)  # so that training starts from the encoder's own geometry

    def summarise(self, label_D: Tensor, examples: Tokens) -> Tensor:
        attention_1I1T = attend(normalize(label_D[None])[None], examples.states_BITD, examples.mask_BIT)
        return normalize(pool(attention_1I1T[:, :, 0], examples)[0]).mean(0)  # Eq. 1, 10

    def start(self, labels_ND: Tensor, examples_ND: Tensor, centre_D: Tensor) -> None:
        super().start(labels_ND, examples_ND, centre_D)
        self.aspect_ND.copy_(normalize(labels_ND))  # Eq. 2

    def read(self, sentences: Tokens) -> tuple[Tensor, Tensor]:
        h = sentences.states_BITD
        attention_INT = attend(self.aspect_ND[None], h, sentences.mask_BIT)[0]  # Eq. 1
        # Eq. 9's mean is linear, so it is taken of the tokens, which are fewer than the classes.
        return attention_INT @ (h + self.w_mean(self.w3(h)))[0], attention_INT

    def loss(self, logits_IN: Tensor, labels_IN: Tensor, positive_weight_N: Tensor) -> Tensor:
        focal = focal_loss(logits_IN[None], labels_IN[None], gamma=self.params.gamma, alpha=self.params.alpha)
        return super().loss(logits_IN, labels_IN, positive_weight_N) + self.params.lambda_ * focal  # Eq. 16


class ProtoSLWLA(OwnHead):
    def summarise(self, label_D: Tensor, examples: Tokens) -> Tensor:
        likeness_1IT = cosine_similarity(label_D, examples.states_BITD, dim=-1)  # Eq. 5
        weights_1IT = masked_softmax(self.params.scale * likeness_1IT, examples.mask_BIT)  # Eq. 7
        r_ID = normalize(pool(weights_1IT, examples)[0])  # Eq. 8
        shortest_D = r_ID[examples.mask_BIT[0].sum(-1).argmin()]
        return (r_ID @ shortest_D).softmax(0) @ r_ID  # Eq. 9 to 11

    def read(self, sentences: Tokens) -> tuple[Tensor, Tensor]:
        h = sentences.states_BITD
        attention_INT = attend(2 * self.vectors_ND[None], h.tanh(), sentences.mask_BIT)[0]  # Eq. 12
        return attention_INT @ h[0], attention_INT


HEADS: dict[str, type[OwnHead]] = {"vhaf": VHAF, "proto-slwla": ProtoSLWLA}
