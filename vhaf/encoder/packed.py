"""The BERT, RoBERTa and MPNet families' forward pass on unpadded tokens, with the stock modules' weights."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vhaf.compute.hardware import Hardware
from vhaf.compute.linear import linear
from vhaf.encoder.dropout import add_with_dropout
from vhaf.encoder.grouped import DistanceBias
from vhaf.encoder.layout import Layout, PaddedLayout, layout_for

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert", "mpnet")
_BLOCK_ROWS = 192
# oneDNN compiles and keeps kernels for each new number of rows, and the heap grows around them.
_ROW_MULTIPLE = 64

Projection = Callable[..., Tensor]  # (inputs, *linear layers) → their outputs side by side


def supports(network: Any) -> bool:
    return network.config.model_type in _FAMILIES and not getattr(network.config, "is_decoder", False)


def embed(network: Any, sentences: Sequence[np.ndarray], hardware: Hardware) -> Tensor:
    """[tokens, D]: the input of the first layer."""
    embeddings = network.base_model.embeddings
    positions = np.concatenate([np.arange(len(ids)) for ids in sentences]) + _first_position(network)
    ids, position_ids = (
        torch.from_numpy(column)[None].to(hardware.device, torch.long, non_blocking=True)
        for column in (np.concatenate(sentences), positions)
    )
    states = embeddings(input_ids=ids, position_ids=position_ids, token_type_ids=torch.zeros_like(ids))
    return states[0].to(hardware.dtype)


def run_layers(
    network: Any,
    layers: Sequence[nn.Module],
    states: Tensor,
    lengths: list[int],
    *,
    independent: bool = False,
) -> Tensor:
    """Run sentences of these `lengths`, best sorted, through some of the network's `layers`.

    With `independent`, a sentence's result on the CPU is the same to the last bit in any batch: the
    matmuls all have one shape, since how a library orders their sums may depend on it.
    """
    tokens = len(states)
    if states.is_cpu and not independent and (filler := -tokens % _ROW_MULTIPLE):
        states, lengths = functional.pad(states, (0, 0, 0, filler)), [*lengths, filler]
    layout = layout_for(lengths, _distance_bias(network), states.device, independent=independent)
    project = _project_in_blocks if independent and states.is_cpu else _project
    for layer in layers:
        states = _run_layer(layer, states, layout, project)
    return states[:tokens]


def run_padded(network: Any, layers: Sequence[nn.Module], ids_QT: Tensor, mask_QT: Tensor) -> Tensor:
    """[Q, T, D]: the same layers on a padded batch, whose shape a trace can leave open."""
    embeddings = network.base_model.embeddings
    positions_QT = torch.ones_like(ids_QT).cumsum(1) - 1 + _first_position(network)
    states = embeddings(input_ids=ids_QT, position_ids=positions_QT, token_type_ids=torch.zeros_like(ids_QT))
    by_distance, tokens = _distance_bias(network), ids_QT.shape[1]
    table = by_distance(network.config.max_position_embeddings) if by_distance else None
    layout = PaddedLayout(mask_QT, None if table is None else table[:, :tokens, :tokens])
    for layer in layers:
        states = _run_layer(layer, states, layout, _project)
    return states


def _first_position(network: Any) -> int:
    return 0 if network.config.model_type == "bert" else network.base_model.embeddings.padding_idx + 1


def _distance_bias(network: Any) -> DistanceBias | None:
    if network.config.model_type != "mpnet":
        return None
    compute = network.base_model.encoder.compute_position_bias
    return lambda length: compute(torch.empty(1, length, device=network.device))[0]


def _run_layer(layer: Any, states: Tensor, layout: Layout, project: Projection) -> Tensor:
    if hasattr(layer.attention, "attn"):  # MPNet's names
        attention, block = layer.attention.attn, layer.attention
        inputs, output = (attention.q, attention.k, attention.v), attention.o
    else:
        attention, block = layer.attention.self, layer.attention.output
        inputs, output = (attention.query, attention.key, attention.value), block.dense
    context = layout.attend(project(states, *inputs), attention.num_attention_heads, _rate(attention.dropout))
    states = _add_and_normalise(block, project(context, output), states)
    inner = layer.intermediate.intermediate_act_fn(project(states, layer.intermediate.dense))
    return _add_and_normalise(layer.output, project(inner, layer.output.dense), states)


def _add_and_normalise(block: Any, projected: Tensor, residual: Tensor) -> Tensor:
    summed = add_with_dropout(residual, projected, _rate(block.dropout))
    norm = block.LayerNorm
    # Only the CPU's kernel takes float32 weights beside bf16 inputs.
    exact = summed if summed.device.type == "cpu" else summed.float()
    return functional.layer_norm(exact, norm.normalized_shape, norm.weight, norm.bias, norm.eps).to(
        summed.dtype
    )


def _joined(parts: list[Tensor], dtype: torch.dtype) -> Tensor:
    return torch.cat([part.to(dtype) for part in parts]) if len(parts) > 1 else parts[0].to(dtype)


def _weight_and_bias(modules: Sequence[nn.Linear], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    return _joined([each.weight for each in modules], dtype), _joined([each.bias for each in modules], dtype)


def _project(inputs: Tensor, *modules: nn.Linear) -> Tensor:
    return linear(inputs, *_weight_and_bias(modules, inputs.dtype))


def _project_in_blocks(inputs: Tensor, *modules: nn.Linear) -> Tensor:
    weight, bias = _weight_and_bias(modules, inputs.dtype)
    *blocks, last = inputs.split(_BLOCK_ROWS)
    blocks.append(functional.pad(last, (0, 0, 0, _BLOCK_ROWS - len(last))))
    return torch.cat([linear(block, weight, bias) for block in blocks])[: len(inputs)]


def _rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0
