"""Runs an exported classifier. It imports neither PyTorch nor transformers, so it starts at once.

An export carries this module and all that it imports, so a library imported there becomes a requirement.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from joblib import cpu_count
from tokenizers import Tokenizer

from vhaf.encoder.batching import length_sorted_batches
from vhaf.encoder.reader import TextReader
from vhaf.errors import InputError, first_line
from vhaf.prediction.classifier import Classifier
from vhaf.prediction.decider import PARTNER, Classes, Decider

FORMAT = 3
DESCRIPTION, TOKENIZER, KEYS = "classifier.json", "tokenizer.json", "rows.npy"
GRAPHS = {"float32": "model.onnx", "int8": "model.int8.onnx"}
_BATCH_TOKENS = 256  # larger batches fall out of the processor's cache


def is_export(folder: Path) -> bool:
    return (folder / DESCRIPTION).is_file()


def _session_of(graph: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def read_description(folder: Path) -> dict[str, Any]:
    about = json.loads((folder / DESCRIPTION).read_bytes())
    if about["format"] == 1:
        arithmetic = "int8" if (folder / GRAPHS["int8"]).exists() else "float32"
        return about | {"arithmetic": arithmetic, "context": 0, "unpromised": []}
    if about["format"] not in (2, FORMAT):  # 2 lacks only the script
        raise InputError(
            f"{folder} has format {about['format']}, and this vhaf reads up to {FORMAT}; upgrade it"
        )
    return about


class OnnxDecider:
    def __init__(
        self,
        folder: Path,
        *,
        exact: bool = False,
        threads: int | None = None,
        explainer: Decider | None = None,
    ) -> None:
        """`explainer` is the same classifier in PyTorch, since a graph gives scores alone."""
        self._explainer = explainer
        try:
            about = read_description(folder)
            columns = (np.array(about[key]) for key in ("thresholds", "examples", "usual_sentences"))
            thresholds_N, examples_N, usual_N = columns
            self.classes = Classes(
                about["classes"],
                thresholds_N,
                examples_N,
                usual_N,
                np.load(folder / KEYS),
                about["unpromised"],
            )
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            self.reader = TextReader(
                tokenizer, *(about[key] for key in ("max_tokens", "special_tokens", "prefix", "context"))
            )
            self._unknown = [about["unknown_token"]]
            self._session = _session_of(folder / GRAPHS["float32" if exact else about["arithmetic"]])
            self.has_polarity = len(self._session.get_outputs()) > 1
        except InputError:
            raise
        except Exception as error:  # each file's reader has exceptions of its own
            raise InputError(f"the export {folder} is damaged: {first_line(error)}") from None
        # A batch for each core is a third faster than all cores on each batch.
        self._pool = ThreadPoolExecutor(threads or _usable_cores(), "onnx")

    def added(self, text: str) -> np.ndarray:
        if not self._explainer:
            raise InputError("an export cannot explain its labels; use the model folder that it came from")
        return self._explainer.added(text)

    def answer(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        sentences = [ids or self._unknown for ids in self.reader.token_ids(texts)]
        scores_QN, lengths = (
            np.empty((len(texts), len(self.classes.names))),
            np.array(list(map(len, sentences))),
        )
        polarity_QM3 = np.empty((len(texts), scores_QN.shape[1] * self.has_polarity, 3))

        def score(rows: list[int]) -> None:
            mask_QT = np.arange(lengths[rows].max()) < lengths[rows, None]
            ids_QT = np.zeros(mask_QT.shape, np.int64)
            ids_QT[mask_QT] = np.concatenate([sentences[row] for row in rows])
            inputs = {"input_ids": ids_QT, "attention_mask": mask_QT.astype(np.int64)}
            for whole, part in zip((scores_QN, polarity_QM3), self._session.run(None, inputs), strict=False):
                whole[rows] = part

        list(self._pool.map(score, length_sorted_batches(lengths.tolist(), _BATCH_TOKENS, padded=True)))
        return scores_QN, polarity_QM3


def members_of(folder: Path) -> list[Path]:
    """An export, and its partner if it has one."""
    return [folder, folder / PARTNER] if (folder / PARTNER).is_dir() else [folder]


def open_export(folder: Path, *, exact: bool = False, threads: int | None = None) -> Classifier:
    return Classifier([OnnxDecider(each, exact=exact, threads=threads) for each in members_of(folder)])


def _usable_cores() -> int:
    if stated := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip():
        return int(stated)
    return cpu_count()
