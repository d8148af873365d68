"""From token states to evidence, and from evidence to probabilities, for own and new classes alike.

The evidence for a class is a pair: what the head says, and what the regression says.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.encoder.encoded import EncodedTexts, Tokens
from vhaf.models.attention import attend, mean_pool
from vhaf.models.class_vectors import VectorHead
from vhaf.models.detector import Detector
from vhaf.prediction.calibration import Calibration
from vhaf.prediction.decider import Classes
from vhaf.prediction.polarity import PolarityCalibration
from vhaf.prediction.regression import Regression, by_length, views_of

_AT_ONCE = {False: 32, True: 128}  # off and on a GPU

_NARROW_LEAD = 0.1  # in logits
_AS_THE_HEAD_SAYS = PolarityCalibration()

Polarity = Callable[[Tokens], Tensor]  # [Q, N, 3] on the CPU; they sum to 1, and the highest is the answer


@dataclass(frozen=True)
class Evidence:
    head: Callable[[Tokens], tuple[Tensor, Tensor]]  # its values [Q, N] and attention [Q, N, T], on the CPU
    regression: Regression
    bias_N: Tensor | float = 0  # the part of the head's values that is owed to no word

    def __call__(self, states: Tokens, embeddings: Tokens) -> Tensor:
        """[Q, N, 2] on the CPU."""
        views_QVD = views_of(self.regression.kinds(states, embeddings))
        return torch.stack([self.head(states)[0].double(), self.regression(views_QVD)], -1)

    def added(self, states: EncodedTexts, embeddings: EncodedTexts, text: str) -> Tensor:
        """[N, T, 2]: each token's part. The head's goes by its attention, and the regression's is exact."""
        values_1N, attention_1NT = self.head(states.tokens([[text]]))
        regression_NT = self.regression.added(self.regression.kinds(states, embeddings), text)
        head_NT = (values_1N[0] - self.bias_N)[:, None] * attention_1NT[0, :, : regression_NT.shape[1]]
        return torch.stack([head_NT.double(), regression_NT], -1)


def polarity_reader(
    detector: Detector,
    calibration: PolarityCalibration = _AS_THE_HEAD_SAYS,
    added: Sequence[str] = (),
    order: Sequence[int] = (),
) -> Polarity | None:
    """None for a model without polarity. Classes with the `added` label texts attend by those texts alone.

    They come after the model's own, and then all are put in `order`.
    """
    head = detector.head
    if not isinstance(head, VectorHead) or head.polarity_6D is None:
        return None
    with torch.no_grad():
        probes_1AD = normalize(mean_pool(detector.encoder(added).tokens([added])), dim=-1) if added else None
    scale, bias_3 = calibration.scale_1.item(), torch.tensor(calibration.bias_3).float()
    leaning_3 = torch.tensor(calibration.leaning_3).float()

    def read(states: Tokens) -> Tensor:
        attention_QNT = head.attention(states)
        if probes_1AD is not None:
            both_QNT = torch.cat(
                [attention_QNT, attend(probes_1AD, states.states_BITD, states.mask_BIT)[0]], 1
            )
            attention_QNT = both_QNT.index_select(1, torch.tensor(order, device=both_QNT.device))
        logits_QN3 = scale * head.polarity(attention_QNT, states).cpu() + bias_3
        # It leans only as far as winning takes, or a doubtful sentence would make a review mixed.
        to_win_QN3 = (logits_QN3.amax(-1, keepdim=True) - logits_QN3) + _NARROW_LEAD
        return (logits_QN3 + to_win_QN3.minimum(leaning_3)).softmax(-1).double()

    return read


class TorchDecider:
    """A decider that PyTorch runs. Its `probabilities` are also what is exported."""

    def __init__(
        self,
        detector: Detector,
        parts: Sequence[tuple[Evidence, Calibration]],
        classes: Classes,
        polarity: PolarityCalibration = _AS_THE_HEAD_SAYS,
    ) -> None:
        """Each part is for some of the classes."""
        self.detector, self.reader, self.classes = detector, detector.encoder.reader, classes
        self.polarity = polarity_reader(detector, polarity)
        self.has_polarity = self.polarity is not None
        self._parts = [
            (evidence, torch.tensor(calibration.weights_2), torch.tensor(calibration.bias_N))
            for evidence, calibration in parts
        ]

    def probabilities(self, states: Tokens, embeddings: Tokens) -> Tensor:
        """[Q, N] on the CPU."""
        logits = [
            (evidence(states, embeddings) * weights_2).sum(-1) + bias_N
            for evidence, weights_2, bias_N in self._parts
        ]
        return torch.cat(logits, 1).sigmoid()

    def answer(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        def both(states: Tokens, embeddings: Tokens) -> Tensor:
            polarity = [self.polarity(states).flatten(1)] if self.polarity else []
            return torch.cat([self.probabilities(states, embeddings), *polarity], 1)

        scores_QN, rest = np.hsplit(of_texts(both, self.detector, texts).numpy(), [len(self.classes.names)])
        return scores_QN, rest.reshape(len(texts), rest.shape[1] // 3, 3)

    @torch.no_grad()
    def added(self, text: str) -> np.ndarray:
        states, embeddings = self.detector.encoder([text]), self.detector.encoder.embed([text])
        return np.vstack(
            [evidence.added(states, embeddings, text) @ weights_2 for evidence, weights_2, _ in self._parts]
        )


@torch.no_grad()
def of_texts(compute: Callable[[Tokens, Tokens], Tensor], detector: Detector, texts: Sequence[str]) -> Tensor:
    """What `compute` makes of each text's states and embeddings, a few texts at a time."""
    states, embeddings = detector.encoder(texts), detector.encoder.embed(texts)
    batches = list(by_length(texts, _AT_ONCE[detector.hardware.is_gpu]))
    parts = ([[texts[row] for row in rows]] for rows in batches)
    found = torch.cat([compute(states.tokens(part), embeddings.tokens(part)) for part in parts])
    return found[np.concatenate(batches).argsort()]
