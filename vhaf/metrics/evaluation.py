"""Scores a detector on fixed episodes."""

from collections.abc import Sequence

import numpy as np
import torch

from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode
from vhaf.errors import DivergedError, InputError
from vhaf.metrics.estimates import Evaluation, macro_auc, macro_f1
from vhaf.models.detector import Detector
from vhaf.models.head import ThresholdBank

_PAIRS_PER_BATCH = {False: 1000, True: 8000}  # (sentence, class) pairs for the head, off and on a GPU
_USUAL_TOKENS = 100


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
    auc_E = np.concatenate(aucs)
    if np.isnan(auc_E).all():
        raise InputError("data: every query has every class of its episode, so there is no AUC")
    return [Evaluation(auc_E, f1_E) for f1_E in np.concatenate(f1s, 1)]
