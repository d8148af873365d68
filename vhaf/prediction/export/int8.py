"""Turns a graph's large matrix products into products of bytes.

Each token has a scale of its own. With one for a whole batch, as onnxruntime's own tool has it, a text's
scores would depend on its neighbours.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

_FEWEST_WEIGHTS = 2**16  # below this, the conversions cost more than they save
_LARGEST_WEIGHT = 64  # AVX2 adds two products in 16 bits, which 2 × 255 × 127 would overflow
_CONSTANTS = {
    "int8/one": np.float32(1),
    "int8/middle": np.uint8(128),
    "int8/step": np.float32(1 / 127),
    "int8/least": np.float32(1e-9),
}


def is_worthwhile(weights: Iterable[Any]) -> bool:
    return any(weight.ndim == 2 and weight.numel() >= _FEWEST_WEIGHTS for weight in weights)


def to_int8(model: onnx.ModelProto) -> bool:
    """In place. False if no product is large enough."""
    graph, nodes = model.graph, list[onnx.NodeProto]()
    weights = {tensor.name: tensor for tensor in graph.initializer}
    converted: set[str] = set()
    for node in graph.node:
        weight = weights.get(node.input[1]) if node.op_type == "MatMul" else None
        if (
            weight
            and weight.data_type == weight.FLOAT
            and len(weight.dims) == 2
            and np.prod(weight.dims) >= _FEWEST_WEIGHTS
        ):
            nodes += _product(node.input[0], weight.name, node.output[0])
            converted.add(weight.name)
        else:
            nodes.append(node)
    if not converted:
        return False
    added = {name: np.asarray(value) for name, value in _CONSTANTS.items()}
    for name in sorted(converted):
        matrix = numpy_helper.to_array(weights[name])
        added[f"{name}/scale"] = scale = np.abs(matrix).max(0).clip(1e-12) / _LARGEST_WEIGHT
        added[f"{name}/bytes"] = np.round(matrix / scale).astype(np.int8)
    used = {name for node in nodes for name in node.input}
    tensors = [each for each in graph.initializer if each.name in used]
    tensors += [numpy_helper.from_array(value, name) for name, value in added.items()]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    if all(each.domain != "com.microsoft" for each in model.opset_import):
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return True


def _product(rows: str, weight: str, result: str) -> list[onnx.NodeProto]:
    size, largest, step, scale, scaled, rounded, product = (f"{result}/{index}" for index in range(7))
    operands = [rounded, f"{weight}/bytes", "int8/one", f"{weight}/scale", "int8/middle"]
    return [
        helper.make_node("Abs", [rows], [size]),
        helper.make_node("ReduceMax", [size], [largest], axes=[-1]),
        helper.make_node("Mul", [largest, "int8/step"], [step]),
        helper.make_node("Add", [step, "int8/least"], [scale]),
        helper.make_node("Div", [rows, scale], [scaled]),
        helper.make_node("QuantizeLinear", [scaled, "int8/one", "int8/middle"], [rounded]),
        helper.make_node("MatMulIntegerToFloat", operands, [product], domain="com.microsoft"),
        helper.make_node("Mul", [product, scale], [result]),
    ]
