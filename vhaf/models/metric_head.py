"""What most methods share: a constant threshold τ, and a loss on the softmax over the classes."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor

from vhaf.models.attention import uniform_weights
from vhaf.models.head import Classes, Head, Output, ThresholdBank, ThresholdSetting, Tokens
from vhaf.models.losses import cross_entropy
from vhaf.models.threshold_banks import ConstantBank
from vhaf.settings import Settings


class MetricParams(Settings):
    tau: float = Field(0.3, gt=0, lt=1)
    refinement: bool = False


class MetricHead(Head[Classes]):
    Params = MetricParams
    threshold_params = ("tau",)
    reads_labels = False

    def __init__(self, width: int, params: Any) -> None:
        super().__init__(width, params)
        self.tau: float = params.tau

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        return cross_entropy(output, labels_BQN)

    def threshold_bank(self, settings: list[ThresholdSetting]) -> ThresholdBank:
        return ConstantBank(settings)

    def output(self, scores_BQN: Tensor, attention_BQNT: Tensor, classes_BND: Tensor) -> Output:
        return Output(scores_BQN, torch.full_like(scores_BQN, self.tau), attention_BQNT, classes_BND)

    def pooled_output(self, scores_BQN: Tensor, queries: Tokens, classes_BND: Tensor) -> Output:
        """For a method that reads a query as the mean of its tokens."""
        attention_BQ1T = uniform_weights(queries.mask_BIT, scores_BQN)[:, :, None]
        return self.output(scores_BQN, attention_BQ1T.expand(*scores_BQN.shape, -1), classes_BND)
