"""Scores a detector on fixed episodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode
from vhaf.episodic.detector import Detector
from vhaf.errors import DivergedError, InputError
from vhaf.models.head import ThresholdBank
from vhaf.scoring.metrics import Estimate, macro_auc, macro_f1

_PAIRS_PER_BATCH = {False: 1000, True: 8000}  # (sentence, class) pairs for the head, off and on a GPU
_USUAL_TOKENS = 100


@dataclass(frozen=True)
class Evaluation:
    auc_per_episode: np.ndarray
    f1_per_episode: np.ndarray

    @property
    def auc(self) -> Estimate:
        return Estimate.of(self.auc_per_episode)

    @property
    def f1(self) -> Estimate:
        return Estimate.of(self.f1_per_episode)

    def figures(self, prefix: str = "") -> dict[str, float]:
        return self.auc.figures(f"{prefix}auc") | self.f1.figures(f"{prefix}f1")


def batch_size_for(detector: Detector, episode: Episode) -> int:
    pairs = episode.support.labels_SN.size + episode.labels_QN.size
    hardware, longer = detector.hardware, max(1, detector.config.max_tokens / _USUAL_TOKENS)
    most = min(_PAIRS_PER_BATCH[hardware.is_gpu], hardware.piece_tokens or np.inf)
    return max(1, int(most / longer / pairs))  # one long sentence pads all the others


def evaluate(detector: Detector, episodes: Sequence[Episode], corpus: Corpus | None = None) -> Evaluation:
    return evaluate_settings(detector, episodes, corpus, None)[0]


@torch.no_grad()
def evaluate_settings(
    detector: Detector, episodes: Sequence[Episode], corpus: Corpus | None, bank: ThresholdBank | None
) -> list[Evaluation]:
    """One for each of the bank's settings, or else one for the head's own thresholds."""
    detector.eval()
    aucs, f1s = [], []
    for output, true_labels in detector(episodes, corpus, batch_size_for(detector, episodes[0])):
        log_odds, labels = output.log_odds_BQN.cpu().numpy(), true_labels.cpu().numpy()
        if not np.isfinite(log_odds).all():
            raise DivergedError("the scores are not finite")
        aucs.append(macro_auc(log_odds, labels))
        thresholds_CBQN = bank(output) if bank else output.thresholds_BQN[None]
        f1s.append(macro_f1(output.predicted_at(thresholds_CBQN).cpu().numpy(), labels))
    auc_per_episode = np.concatenate(aucs)
    if np.isnan(auc_per_episode).all():
        raise InputError("data: every query has every class of its episode, so there is no AUC")
    return [Evaluation(auc_per_episode, f1_per_episode) for f1_per_episode in np.concatenate(f1s, 1)]
