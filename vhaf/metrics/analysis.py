"""Where a model is right and wrong: by class, by sentence and by threshold."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import BaseModel

from vhaf.data.corpus import Corpus
from vhaf.data.episodes import Episode
from vhaf.metrics.estimates import macro_auc, macro_f1
from vhaf.metrics.evaluation import batch_size_for
from vhaf.models.detector import Detector

_THRESHOLDS = np.arange(1, 50) / 50
_MISTAKES, _MISTAKE_CHARACTERS = 15, 500
_POINTS = 500


class ClassInEpisodes(BaseModel):
    name: str
    episodes: int
    auc: float | None  # None where every query had the class
    f1: float


class Mistake(BaseModel):
    text: str
    labels: list[str]  # among the classes of its episode
    predicted: list[str]


class Analysis(BaseModel):
    episodes: int
    f1: float  # with the model's own thresholds
    f1_by_threshold: list[tuple[float, float]]
    classes: list[ClassInEpisodes]  # the worst first
    mistakes: list[Mistake]  # the most confident first
    embedding: list[tuple[str, float, float]]  # t-SNE of a class's vector in one episode


@torch.no_grad()
def analyse(detector: Detector, episodes: Sequence[Episode], corpus: Corpus) -> Analysis:
    detector.eval()
    batches = []
    for output, labels in detector(episodes, corpus, batch_size_for(detector, episodes[0])):
        constant = torch.from_numpy(_THRESHOLDS).to(output.scores_BQN).view(-1, 1, 1, 1)
        by_threshold = output.predicted_at(constant).transpose(0, 1)
        batches.append((output.log_odds_BQN, output.predicted_BQN, labels, by_threshold, output.classes_BND))
    log_odds_BQN, predicted_BQN, labels_BQN, predicted_BCQN, classes_BND = (
        torch.cat(parts).cpu().numpy() for parts in zip(*batches, strict=True)
    )
    names = np.array([episode.support.classes for episode in episodes], dtype=object).ravel()
    f1_C = macro_f1(predicted_BCQN, labels_BQN[:, None]).mean(0)
    return Analysis(
        episodes=len(episodes),
        f1=macro_f1(predicted_BQN, labels_BQN).mean(),
        f1_by_threshold=list(zip(_THRESHOLDS, f1_C, strict=True)),
        classes=_class_scores(names, log_odds_BQN, predicted_BQN, labels_BQN),
        mistakes=_worst_mistakes(episodes, log_odds_BQN, predicted_BQN, labels_BQN),
        embedding=_embedding(names[:_POINTS], classes_BND.reshape(len(names), -1)[:_POINTS]),
    )


def _class_scores(names: np.ndarray, *per_query_BQN: np.ndarray) -> list[ClassInEpisodes]:
    # Each class of each episode becomes an episode of one class.
    log_odds, predicted, labels = (each.swapaxes(1, 2).reshape(len(names), -1, 1) for each in per_query_BQN)
    aucs, f1s = macro_auc(log_odds, labels), macro_f1(predicted, labels)
    scores = []
    for name in dict.fromkeys(names):
        own = np.array([each == name for each in names])
        known = aucs[own & ~np.isnan(aucs)]
        auc = known.mean() if len(known) else None
        scores.append(ClassInEpisodes(name=name, episodes=own.sum(), auc=auc, f1=f1s[own].mean()))
    return sorted(scores, key=lambda score: score.f1)


def _worst_mistakes(
    episodes: Sequence[Episode], log_odds_BQN: np.ndarray, predicted_BQN: np.ndarray, labels_BQN: np.ndarray
) -> list[Mistake]:
    against_truth_BQN = np.where(labels_BQN, -log_odds_BQN, log_odds_BQN)
    wrong = np.argwhere((predicted_BQN != labels_BQN).any(-1))
    found: dict[str, Mistake] = {}
    for number, query in sorted(wrong.tolist(), key=lambda at: -against_truth_BQN[*at].max()):
        text, classes = episodes[number].queries[query], episodes[number].support.classes
        labels, predicted = (
            [classes[index] for index in np.flatnonzero(each[number, query])]
            for each in (labels_BQN, predicted_BQN)
        )
        found.setdefault(text, Mistake(text=text[:_MISTAKE_CHARACTERS], labels=labels, predicted=predicted))
        if len(found) == _MISTAKES:
            break
    return list(found.values())


def _embedding(names: np.ndarray, vectors: np.ndarray) -> list[tuple[str, float, float]]:
    from sklearn.manifold import TSNE

    tsne = TSNE(perplexity=min(30, (len(names) - 1) / 3), init="random", max_iter=500, random_state=0)
    return [(name, x, y) for name, (x, y) in zip(names, tsne.fit_transform(vectors).tolist(), strict=True)]
