"""Proto-SLWLA: Wang and Iwaihara, 2023. Proto-SLW whose word attention the label guides.

Equation numbers are the paper's. The label's augmentation (Eq. 4) is in `vhaf.augmentation`.
"""

from typing import Any

from torch import Tensor

from vhaf.models.attention import masked_softmax
from vhaf.models.denoising import DenoisingParams, LabelGate
from vhaf.models.head import Support
from vhaf.models.proto_slw import ProtoSLW


class ProtoSLWLA(ProtoSLW):
    reads_labels = True

    def __init__(self, width: int, params: DenoisingParams) -> None:
        super().__init__(width, params)
        self.gate = LabelGate()

    @staticmethod
    def paper_params(ways: int, shots: int) -> dict[str, Any]:
        return ProtoSLW.paper_params(ways, shots) | {"m": 1}

    def word_scores(self, support: Support) -> Tensor:
        beta_BST = masked_softmax(super().word_scores(support), support.sentences.mask_BIT)  # Eq. 3
        return self.gate.guide(support, beta_BST)  # Eq. 5, 6
