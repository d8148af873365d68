"""Proto-SLW: Wang and Iwaihara's sentence-level weighted prototypical network, 2023, which reads no label
text. Equation numbers are the paper's."""

from typing import Any

import torch
from torch import Tensor

from vhaf.models.attention import masked_softmax, uniform_weights
from vhaf.models.denoising import DenoisingHead, DenoisingParams, DynamicAttention
from vhaf.models.head import Output, Support, Tokens


class ProtoSLW(DenoisingHead[Tensor]):
    def __init__(self, width: int, params: DenoisingParams) -> None:
        super().__init__(width, params)
        self.sentence_attention = DynamicAttention(width, params.e_m)

    @staticmethod
    def paper_params(ways: int, shots: int) -> dict[str, Any]:
        return {"max_tokens": 50, "episodes_per_update": 4 if ways <= 5 else 2, "patience": 3}

    def summarise(self, support: Support) -> Tensor:
        """[B, N, D]: the prototypes."""
        r_BSD = self.denoise(support)
        shortest_BSD = support.of_own_class(self._shortest(support, r_BSD))
        scores_BS = self.sentence_attention(shortest_BSD, r_BSD)  # Eq. 9
        gamma_BNS = masked_softmax(scores_BS[:, None], support.members_BNS)  # Eq. 10
        return gamma_BNS @ r_BSD  # Eq. 11

    def classify(self, classes: Tensor, queries: Tokens) -> Output:
        return self.measure(classes, queries)[0]

    @staticmethod
    def _shortest(support: Support, r_BSD: Tensor) -> Tensor:
        """[B, N, D]: r of each class's shortest sentence. Ties are averaged, so order cannot matter."""
        lengths_BS = support.sentences.mask_BIT.sum(-1)
        lengths_BNS = torch.where(support.members_BNS, lengths_BS[:, None], torch.inf)
        return uniform_weights(lengths_BNS == lengths_BNS.amin(-1, keepdim=True), r_BSD) @ r_BSD
