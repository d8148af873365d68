"""What sets a class apart, by regression on the support set. Neither paper has this step.

A prototype is made of its class's examples alone, so it also holds whatever else they mention. A ridge
regression sees the sentences that lack the class too. Its coefficients then direct the attention anew, and a
second regression scores what that attention reads. It has no weights, and training through it was no better
than training on the paper's loss. The constants were chosen on FewAsp's validation classes.

R rows are fitted: the S support sentences and the N label texts.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from vhaf.models.attention import attend
from vhaf.models.head import Head, Output, Support, Tokens

PENALTY = 0.3
LABEL_TEXT_WEIGHT = 2.0  # where a sentence weighs 1
SHARPNESS = 12.0  # of the attention
USUAL_THRESHOLD = 0.3
SCALE = 8.0  # from the regression's estimate to log-odds


@dataclass(frozen=True)
class Refinement:
    probes_BND: Tensor
    coefficients_BND: Tensor

    @classmethod
    def of(cls, support: Support, read_BRNE: Tensor) -> Self:
        """From each row as each class first read it. E is D for each kind of attention."""
        width = support.sentences.states_BITD.shape[-1]
        probes_BND = SHARPNESS * _ridge(support, read_BRNE).unflatten(-1, (-1, width)).sum(-2)
        again = [_read(probes_BND, tokens)[0] for tokens in (support.sentences, support.label_text)]
        return cls(probes_BND, _ridge(support, torch.cat(again, 1)))

    def __call__(self, queries: Tokens) -> tuple[Tensor, Tensor]:
        """Each class's own log-odds [B, Q, N], and the attention [B, Q, N, T]."""
        read_BQND, attention_BQNT = _read(self.probes_BND, queries)
        estimates_BQN = (normalize(read_BQND, dim=-1) * self.coefficients_BND[:, None]).sum(-1)
        return SCALE * (estimates_BQN - 0.5), attention_BQNT


@cache
def refined(method: type[Head[Any]]) -> type[Head[Any]]:
    """The same weights and loss, but the refinement gives the scores. It starts from the head's attention."""

    class Refined(method):  # type: ignore[valid-type, misc]
        needs_counterexamples = True

        def summarise(self, support: Support) -> tuple[Any, Refinement]:
            classes, classify = super().summarise(support), super().classify
            with torch.no_grad():
                rows = support.sentences, support.label_text
                read = [classify(classes, each).attention_BQNT @ each.states_BITD for each in rows]
                return classes, Refinement.of(support, torch.cat(read, 1))

        def classify(self, summary: tuple[Any, Refinement], queries: Tokens) -> Output:
            classes, refinement = summary
            with torch.no_grad():
                scores_BQN, attention_BQNT = refinement(queries)
            # A head's learnt thresholds suit its own scores alone.
            thresholds_BQN = torch.full_like(scores_BQN, getattr(self, "tau", USUAL_THRESHOLD))
            own = super().classify(classes, queries) if self.training else None
            return Output(scores_BQN, thresholds_BQN, attention_BQNT, refinement.coefficients_BND, own)

        def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
            return super().loss(output.for_loss, labels_BQN)

    return Refined


def _read(probes_BND: Tensor, tokens: Tokens) -> tuple[Tensor, Tensor]:
    # By direction alone, so that the encoder's scale does not matter.
    attention_BINT = attend(probes_BND, normalize(tokens.states_BITD, dim=-1), tokens.mask_BIT)
    return attention_BINT @ tokens.states_BITD, attention_BINT


def _ridge(support: Support, read_BRNE: Tensor) -> Tensor:
    """[B, N, E]: for each class, from the rows as that class reads them to whether they have it."""
    episodes, sentences, ways = support.labels_BSN.shape
    rows_BNRE = normalize(read_BRNE, dim=-1).transpose(1, 2)
    own_BNN = torch.eye(ways, device=rows_BNRE.device).expand(episodes, -1, -1)
    targets_BNR = torch.cat([support.labels_BSN.mT, own_BNN], -1).to(rows_BNRE.dtype)
    penalties_R = rows_BNRE.new_full([sentences + ways], PENALTY)
    penalties_R[sentences:].div_(LABEL_TEXT_WEIGHT)
    # The matrix is never singular, and checking that would stall a GPU.
    dual_BNR1, _ = torch.linalg.solve_ex(
        rows_BNRE @ rows_BNRE.mT + penalties_R.diag(), targets_BNR[..., None]
    )
    return (dual_BNR1.mT @ rows_BNRE).squeeze(-2)
