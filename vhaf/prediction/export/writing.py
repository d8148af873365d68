"""Traces a classifier into one ONNX graph, from token ids to scores, and proves that it agrees."""

import io
import json
import shutil
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import onnx
import onnxruntime
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from vhaf import __version__
from vhaf.data.polarity import POLARITIES
from vhaf.encoder.pretrained import layers_of
from vhaf.errors import NotExportable, first_line
from vhaf.prediction.classifier import Classifier, parts_of
from vhaf.prediction.decider import PARTNER, Classes, without_partner
from vhaf.prediction.evidence import TorchDecider
from vhaf.prediction.export.int8 import is_worthwhile, to_int8
from vhaf.prediction.export.runtime import (
    DESCRIPTION,
    FORMAT,
    GRAPHS,
    KEYS,
    TOKENIZER,
    OnnxDecider,
    open_export,
)
from vhaf.prediction.head_scores import NEUTRAL_SENTENCES

_OPSET = 17
_TOLERANCE = 2e-3


class _Graph(nn.Module):
    def __init__(self, deciders: Sequence[TorchDecider]) -> None:
        super().__init__()
        self.classes, places = Classes.joined([each.classes for each in deciders])
        self._deciders, self.order = deciders, np.concatenate(places).argsort().tolist()
        self.parts = nn.ModuleList(each.detector for each in deciders)
        self.outputs = ["scores", "polarity"][: 1 + deciders[0].has_polarity]

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, ...]:
        encoded = [each.detector.encoder.padded(input_ids, attention_mask != 0) for each in self._deciders]
        scores = [each.probabilities(*own) for each, own in zip(self._deciders, encoded, strict=True)]
        scores_QN = torch.cat(scores, 1).index_select(1, torch.tensor(self.order)).float()
        polarity = self._deciders[0].polarity
        return (scores_QN, polarity(encoded[0][0]).float()) if polarity else (scores_QN,)


def write_export(classifier: Classifier, folder: Path, arithmetic: str = "float32") -> None:
    """`folder` must not exist. The classifier must be on the CPU, in float32, whatever `arithmetic` is."""
    parts = parts_of(classifier)[0]
    deciders = cast(Sequence[TorchDecider], without_partner(parts))
    graph, reader = _Graph(deciders).eval(), deciders[0].reader
    classes = graph.classes
    if not reader.tokenizer:
        raise NotExportable("this model cannot be exported: only transformers can run its tokenizer")
    folder.mkdir()
    about = {
        "format": FORMAT,
        "vhaf_version": __version__,
        "arithmetic": arithmetic,
        "classes": classes.names,
        "thresholds": classes.thresholds_N.tolist(),
        "unpromised": list(classes.unpromised),
        "examples": classes.examples_N.tolist(),
        "usual_sentences": classes.usual_sentences_N.tolist(),
        **({"polarities": POLARITIES} if deciders[0].has_polarity else {}),
        "max_tokens": reader.max_tokens,
        "special_tokens": reader.special_tokens,
        "prefix": reader.prefix,
        "context": reader.context,
        "unknown_token": deciders[0].detector.encoder.pretrained.tokenizer.unk_token_id or 0,
    }
    (folder / DESCRIPTION).write_text(json.dumps(about, indent=1), encoding="utf-8")
    np.save(folder / KEYS, classes.keys_R)
    tokenizer = Tokenizer.from_str(reader.tokenizer.to_str())
    tokenizer.enable_truncation(reader.max_tokens)
    tokenizer.enable_padding()
    if not reader.special_tokens:
        tokenizer.post_processor = None
    (folder / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")
    try:
        _save_folded(_traced(graph), folder / GRAPHS["float32"])
        found = OnnxDecider(folder, exact=True).answer(list(NEUTRAL_SENTENCES))
    except OSError:
        raise
    except Exception as error:  # the tracer, the exporter and the runtime each have their own
        raise NotExportable(f"this model cannot be exported: {first_line(error)}") from None
    scores, polarities = zip(*(each.answer(list(NEUTRAL_SENTENCES)) for each in deciders), strict=True)
    expected = np.hstack(scores)[:, graph.order], polarities[0]
    if not all(map(partial(np.allclose, atol=_TOLERANCE), found, expected)):
        raise NotExportable("this model cannot be exported: its graph gives other scores")
    if to_int8(model := onnx.load(folder / GRAPHS["float32"])):
        onnx.save(model, folder / GRAPHS["int8"])
    if partner := parts[len(deciders) :]:
        write_export(Classifier(partner), folder / PARTNER, arithmetic)


def write_int8(
    decider: TorchDecider, folder: Path, accepts: Callable[[Classifier, Classifier], bool]
) -> None:
    """An export in int8 alone, unless `accepts` refuses it. That is given the float32 one too."""
    if not is_worthwhile(layers_of(decider.detector.encoder.network)[0].parameters()):
        return
    with suppress(NotExportable):
        write_export(Classifier([decider]), folder, "int8")
        exact, int8 = (open_export(folder, exact=each) for each in (True, False))
        if accepts(exact, int8):
            (folder / GRAPHS["float32"]).unlink()
            return
    shutil.rmtree(folder, ignore_errors=True)


def _traced(graph: _Graph) -> bytes:
    ids_QT, content = torch.ones(3, 4, dtype=torch.long), io.BytesIO()
    open_axes = {
        "input_ids": {0: "texts", 1: "tokens"},
        "attention_mask": {0: "texts", 1: "tokens"},
        **{name: {0: "texts"} for name in graph.outputs},
    }
    torch._C._jit_set_onnx_log_enabled(False)  # or a failure prints the graph
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes seconds where the newer one takes most of a minute.
        torch.onnx.export(
            graph,
            (ids_QT, ids_QT.tril(1)),
            content,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=_OPSET,
            input_names=["input_ids", "attention_mask"],
            output_names=graph.outputs,
            dynamic_axes=open_axes,
        )
    return content.getvalue()


def _save_folded(traced: bytes, path: Path) -> None:
    """With every weight as a plain matrix, in standard operations only."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.log_severity_level = str(path), 4
    onnxruntime.InferenceSession(
        traced, options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"]
    )
