"""What a user could do without a search. Each takes labelled rows, and answers [Q, N] for new texts."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, normalize

from vhaf.augmentation.labels import plain_labels
from vhaf.compute.hardware import Hardware
from vhaf.data.rows import Rows
from vhaf.encoder.encoder import Encoder
from vhaf.encoder.pretrained import load_encoder
from vhaf.encoder.source import resolve
from vhaf.models.attention import attend, mean_pool
from vhaf.models.config import MINILM, EpisodeConfig, TrainingParams
from vhaf.models.detector import Detector
from vhaf.prediction.model import Model
from vhaf.training.trainer import linear_schedule

Peer = Callable[[Rows, list[str]], np.ndarray]

_BATCH, _FEW_ROWS = 16, 500
_SETFIT_MOST_STEPS = {True: 200, False: 400}  # on few rows and on many


def _are_few(rows: Rows) -> bool:
    return len(rows) <= _FEW_ROWS


def untrained(rows: Rows, texts: list[str]) -> np.ndarray:
    """`predict --support` on the encoder as it came, with the rows as its support set."""
    source = resolve(MINILM)
    detector = Detector(
        EpisodeConfig.from_params(EpisodeConfig.untrained_params(MINILM, 6)),
        {"encoder": source},
        Hardware.detect(),
    )
    classifier = Model(detector).with_support(rows.as_examples())
    return np.array([[name in found.labels for name in rows.classes] for found in classifier.predict(texts)])


def _linear_model(features: Any, labels_RN: np.ndarray) -> Any:
    """Logistic regressions, whose penalty and class weights are cross-validated for macro-F1."""
    grid = {"estimator__C": [1, 10, 100], "estimator__class_weight": [None, "balanced"]}
    search = GridSearchCV(
        OneVsRestClassifier(LogisticRegression(solver="liblinear", dual=True, random_state=0)),
        grid,
        scoring=make_scorer(f1_score, average="macro", zero_division=0),
        cv=KFold(3, shuffle=True, random_state=0),
    )
    return search.fit(features, labels_RN).best_estimator_


def tf_idf(rows: Rows, texts: list[str]) -> np.ndarray:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    features = make_union(words, TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True))
    model = _linear_model(features.fit_transform(rows.texts), rows.labels_RN)
    return model.predict(features.transform(texts)) > 0


def fine_tune(rows: Rows, texts: list[str]) -> np.ndarray:
    """An attention query and an output vector for each class, both started from its name. Not tuned."""
    torch.manual_seed(0)
    hardware, names = Hardware.detect(allow_gpu=False), plain_labels(rows.classes, rows.descriptions)
    params = TrainingParams(frozen_layers=0, special_tokens=True, max_tokens=128)
    encoder = Encoder(load_encoder(resolve(MINILM), hardware.device), params, hardware)
    start_ND = normalize(mean_pool(encoder(names).tokens([names]))[0]).detach()
    queries_ND, outputs_ND = (start_ND.clone().requires_grad_() for _ in range(2))
    bias_N = torch.full((len(names),), -4.5, requires_grad=True)

    def logits(batch: list[str]) -> torch.Tensor:
        tokens = encoder(batch).tokens([batch])
        read_IND = (attend(queries_ND[None], tokens.states_BITD, tokens.mask_BIT) @ tokens.states_BITD)[0]
        return 15 * cosine_similarity(read_IND, outputs_ND, dim=-1) + bias_N

    sentences = rows.texts + names
    labels_RN = torch.cat([torch.from_numpy(rows.labels_RN).float(), torch.eye(len(names))])
    weight_N = (len(labels_RN) / labels_RN.sum(0) - 1).sqrt()
    epochs = 14 if _are_few(rows) else 6
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(sentences)).split(_BATCH)]
    groups = [
        {"params": [weight for weight in encoder.parameters() if weight.requires_grad], "lr": 8e-5},
        {"params": [queries_ND, outputs_ND, bias_N], "lr": 2e-3},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda done: linear_schedule((done + 0.5) / len(batches))
    )
    encoder.train()
    for batch in batches:
        scores_IN = logits([sentences[row] for row in batch])
        binary_cross_entropy_with_logits(scores_IN, labels_RN[batch], pos_weight=weight_N).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    encoder.eval()
    with torch.no_grad():
        return (torch.cat([logits(texts[at : at + 64]) for at in range(0, len(texts), 64)]) > 0).numpy()


def setfit(rows: Rows, texts: list[str]) -> np.ndarray:
    """Its paper's 20 pairs of each kind for a row, up to a cap, and a head that is tuned for macro-F1."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(MINILM, multi_target_strategy="one-vs-rest", device="cpu")
    body, dtype = model.model_body, Hardware.detect(allow_gpu=False).dtype
    body[0].auto_model.set_attn_implementation("eager")  # the fused kernel is slow on a CPU in bfloat16
    body[0].forward = torch.autocast("cpu", dtype, enabled=dtype != torch.float32)(body[0].forward)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            output_dir=scratch,
            batch_size=_BATCH,
            max_steps=min(_SETFIT_MOST_STEPS[_are_few(rows)], 2 * 20 * len(rows) // _BATCH),
            num_iterations=20,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        labels = rows.labels_RN.astype(int).tolist()
        data = Dataset.from_dict({"text": rows.texts, "label": labels})
        Trainer(model, arguments, train_dataset=data).train_embeddings(rows.texts, labels)
    model.model_head = _linear_model(model.encode(rows.texts), rows.labels_RN)
    return np.asarray(model.predict(texts, as_numpy=True)) > 0


def auto_intent(
    rows: Rows, texts: list[str], python: Path, preset: str, encoder: str, seconds: float
) -> np.ndarray:
    """`python` is that of an environment with `autointent[sentence-transformers,transformers]`."""
    with tempfile.TemporaryDirectory() as scratch:
        given, answers = Path(scratch, "rows.json"), Path(scratch, "answers.json")
        train = list(zip(rows.texts, rows.labels_RN.astype(int).tolist(), strict=True))
        given.write_text(json.dumps({"train": train, "texts": texts}))
        script = Path(__file__).with_name("auto_intent.py")
        subprocess.run(
            [python, "-I", script, given, preset, encoder, str(seconds), answers], check=True, cwd=scratch
        )
        return np.array(json.loads(answers.read_bytes()), bool)


PEERS: dict[str, Peer] = {"untrained": untrained, "tf-idf": tf_idf, "fine-tune": fine_tune, "setfit": setfit}
