"""The BERT, RoBERTa and MPNet families' forward pass on unpadded tokens, with the stock modules' weights."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vhaf.compute.hardware import Hardware
from vhaf.compute.linear import linear
from vhaf.encoder.casting import joined_weights
from vhaf.encoder.dropout import add_with_dropout
from vhaf.encoder.grouped import DistanceBias
from vhaf.encoder.layout import Layout, PaddedLayout, layout_for

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert", "mpnet")
_BLOCK_ROWS = 192
# oneDNN compiles and keeps kernels for each new number of rows, and the heap grows around them.
_ROW_MULTIPLE = 16
# On a CPU, or not. A CPU uses the weights while they are in its cache. Elsewhere, more layers would save
# few calls, and hold more gradients twice.
_LAYERS_CAST_AT_ONCE = {True: 1, False: 6}

Projection = Callable[[Tensor, Tensor, Tensor], Tensor]  # of inputs, a weight and a bias


def supports(network: Any) -> bool:
    return network.config.model_type in _FAMILIES and not getattr(network.config, "is_decoder", False)


def embed(network: Any, sentences: Sequence[np.ndarray], hardware: Hardware) -> Tensor:
    """[tokens, D]: the input of the first layer."""
    embeddings = network.base_model.embeddings
    positions = np.concatenate([np.arange(len(ids)) for ids in sentences]) + _first_position(network)
    both = np.stack([np.concatenate(sentences), positions], dtype=np.int64)[:, None]
    ids, position_ids = torch.from_numpy(both).to(hardware.device, non_blocking=True)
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
    if not layers:
        return states
    tokens = len(states)
    if states.is_cpu and not independent and (filler := -tokens % _ROW_MULTIPLE):
        states, lengths = functional.pad(states, (0, 0, 0, filler)), [*lengths, filler]
    heads = network.config.num_attention_heads
    layout = layout_for(lengths, heads, _distance_bias(network), states, independent=independent)
    states = _run(layers, states, layout, _project_in_blocks if independent and states.is_cpu else linear)
    return states[:tokens] if len(states) > tokens else states


def run_padded(network: Any, layers: Sequence[nn.Module], ids_QT: Tensor, mask_QT: Tensor) -> Tensor:
    """[Q, T, D]: the same layers on a padded batch, whose shape a trace can leave open."""
    embeddings = network.base_model.embeddings
    positions_QT = torch.ones_like(ids_QT).cumsum(1) - 1 + _first_position(network)
    states = embeddings(input_ids=ids_QT, position_ids=positions_QT, token_type_ids=torch.zeros_like(ids_QT))
    by_distance, tokens = _distance_bias(network), ids_QT.shape[1]
    table = by_distance(network.config.max_position_embeddings) if by_distance else None
    bias_HTT = None if table is None else table[:, :tokens, :tokens]
    return _run(layers, states, PaddedLayout(mask_QT, network.config.num_attention_heads, bias_HTT), linear)


def _first_position(network: Any) -> int:
    return 0 if network.config.model_type == "bert" else network.base_model.embeddings.padding_idx + 1


def _distance_bias(network: Any) -> DistanceBias | None:
    if network.config.model_type != "mpnet":
        return None
    compute = network.base_model.encoder.compute_position_bias
    return lambda length: compute(torch.empty(1, length, device=network.device))[0]


class _Parts(NamedTuple):
    """Of a layer, whatever its family calls them."""

    attention: Any
    projections: list[list[nn.Linear]]  # the query, key and value are one
    sums: list[Any]  # each with the dropout before it and the norm after it
    activation: Callable[[Tensor], Tensor]

    @classmethod
    def of(cls, layer: Any) -> Self:
        if hasattr(layer.attention, "attn"):  # MPNet's names
            attention, block = layer.attention.attn, layer.attention
            inputs, output = [attention.q, attention.k, attention.v], attention.o
        else:
            attention, block = layer.attention.self, layer.attention.output
            inputs, output = [attention.query, attention.key, attention.value], block.dense
        projections = [inputs, [output], [layer.intermediate.dense], [layer.output.dense]]
        return cls(attention, projections, [block, layer.output], layer.intermediate.intermediate_act_fn)


def _run(layers: Sequence[nn.Module], states: Tensor, layout: Layout, project: Projection) -> Tensor:
    step = _LAYERS_CAST_AT_ONCE[states.is_cpu]
    for first in range(0, len(layers), step):
        some = [_Parts.of(layer) for layer in layers[first : first + step]]
        weights = iter(joined_weights([each for parts in some for each in parts.projections], states.dtype))
        for attention, _, (first_sum, second_sum), activation in some:
            context = layout.attend(project(states, *next(weights)), _rate(attention.dropout))
            states = _add_and_normalise(first_sum, project(context, *next(weights)), states)
            inner = activation(project(states, *next(weights)))
            states = _add_and_normalise(second_sum, project(inner, *next(weights)), states)
    return states


def _add_and_normalise(block: Any, projected: Tensor, residual: Tensor) -> Tensor:
    summed = add_with_dropout(residual, projected, _rate(block.dropout))
    norm = block.LayerNorm
    # Only the CPU's kernel takes float32 weights beside bf16 inputs.
    exact = summed if summed.device.type == "cpu" else summed.float()
    return functional.layer_norm(exact, norm.normalized_shape, norm.weight, norm.bias, norm.eps).to(
        summed.dtype
    )


def _project_in_blocks(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    *blocks, last = inputs.split(_BLOCK_ROWS)
    blocks.append(functional.pad(last, (0, 0, 0, _BLOCK_ROWS - len(last))))
    return torch.cat([linear(block, weight, bias) for block in blocks])[: len(inputs)]


def _rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0
