"""What a model knows of polarity before it has seen a row: that "rude" is bad, and "not bad" is not.

The examples are English. Only a multilingual encoder can carry them over to other languages.
There is no teacher: DistilBERT's SST-2 sentiment helps MiniLM to rank rare complaints, but not e5.
"""

from pathlib import Path
from typing import cast

import torch

from vhaf.models.attention import mean_pool
from vhaf.models.class_vectors import VectorHead
from vhaf.models.detector import Detector

_PENALTY = 0.5  # in units of a dimension's variance, so that it suits any encoder
_LOG_ODDS = 3.0  # that a plain opinion is to get


@torch.no_grad()
def start_polarity(detector: Detector) -> None:
    """By a ridge regression on the pretrained states of pairs of a complaint and praise."""
    head = cast(VectorHead, detector.head)
    if head.polarity_6D is None:
        return
    lines = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()[1:]
    texts = [text for line in lines for text in line.split("\t")]
    means_RD = mean_pool(detector.encoder(texts).tokens([texts]))[0].cpu().double()
    targets_R = torch.tensor([-_LOG_ODDS, _LOG_ODDS], dtype=torch.float64).repeat(len(lines))
    penalty_DD = _PENALTY * len(texts) * means_RD.var(0).mean() * torch.eye(means_RD.shape[1])
    praise_D = torch.linalg.solve(means_RD.T @ means_RD + penalty_DD, means_RD.T @ targets_R)
    head.start_polarity(praise_D.float().to(detector.hardware.device))
