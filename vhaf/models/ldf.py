"""LDF: Zhao et al.'s label-driven denoising framework, 2022, on Proto-AWATT with a constant threshold.

The label guides the word attention, and a contrastive loss parts classes by how alike their labels are.

Unlike in 1429904852/LDF, label likeness comes from the encoder, not from GloVe. Their contrast weight of 0.1
is 0.01 here, because their code divides that loss by 50 and the squared error by N.
"""

from dataclasses import dataclass, replace

from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.models.attention import mean_pool
from vhaf.models.denoising import DenoisingHead, DenoisingParams, LabelGate
from vhaf.models.head import Output, Support, Tokens
from vhaf.models.losses import contrastive

_LEAST_LIKENESS = 1e-6  # a cosine may be negative, and a weight may not


class LDFParams(DenoisingParams):
    e_m: int = Field(2, ge=1)
    contrast_weight: float = Field(0.01, ge=0)
    temperature: float = Field(0.1, gt=0)


@dataclass(frozen=True)
class Denoised:
    support: Support
    r_BSD: Tensor
    prototypes_BND: Tensor


class LDF(DenoisingHead[Denoised]):
    Params = LDFParams
    reads_labels = True

    def __init__(self, width: int, params: LDFParams) -> None:
        super().__init__(width, params)
        self.gate = LabelGate()

    def word_scores(self, support: Support) -> Tensor:
        return self.gate.guide(support, super().word_scores(support))

    def summarise(self, support: Support) -> Denoised:
        r_BSD = self.denoise(support)
        return Denoised(support, r_BSD, support.class_means(r_BSD))

    def classify(self, classes: Denoised, queries: Tokens) -> Output:
        return replace(self.measure(classes.prototypes_BND, queries)[0], for_loss=classes)

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        support, r_BSD = output.for_loss.support, output.for_loss.r_BSD
        # Detached, or the encoder would lower the loss by bending the weights.
        label_BSD = support.of_own_class(normalize(mean_pool(support.label_text).detach(), dim=-1))
        likeness_BSS = (label_BSD @ label_BSD.mT).clamp(min=_LEAST_LIKENESS)
        contrast = contrastive(r_BSD, support.assignment_BS, likeness_BSS, self.params.temperature)
        return super().loss(output, labels_BQN) + self.params.contrast_weight * contrast
