"""ONNX graphs that ship without their weights, and the step that makes them runnable."""

import json
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from lifelog.errors import ModelError
from lifelog.models.backbone import Weights

Precision: TypeAlias = Literal["int8", "fp32"]
Ranges: TypeAlias = dict[str, tuple[float, float]]

# Without VNNI, a CPU sums two uint8 x int8 products in 16 bits, which full-range weights overflow.
# Seven bits cannot, so every CPU computes the same sums.
SEVEN_BITS = 63
EIGHT_BITS = 127
FOR_INT8 = "@int8"  # a weight with this suffix stands in for the plain one, to offset rounding
_RANGES = "lifelog.ranges"


def strip(graph: ModelProto, names: Iterable[str]) -> None:
    """Drop these weights' values, and keep their names for `assemble`."""
    names = set(names)
    for tensor in graph.graph.initializer:
        if tensor.name in names:
            tensor.CopyFrom(TensorProto(name=tensor.name))


def set_ranges(graph: ModelProto, ranges: Ranges) -> None:
    """Mark the tensors that int8 carries in one byte, with the range that each must cover."""
    helper.set_model_props(graph, {_RANGES: json.dumps(ranges)})


def layer_inputs(graph: ModelProto, but: Container[str]) -> list[str]:
    """The tensors to mark, so that the layers with weights and the residual sums are int8."""
    nodes = [node for node in graph.graph.node if not any(name in but for name in node.input)]
    wanted = [node.input[0] for node in nodes if node.op_type in ("Conv", "Gemm", "AveragePool")]
    convolved = {node.output[0] for node in nodes if node.op_type == "Conv"}
    wanted += [n.input[1] for n in nodes if n.op_type == "Add" and convolved.issuperset(n.input)]
    return list(dict.fromkeys(wanted))


def quantise_rows(weight: NDArray[Any], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers within the limit, and the step that each output row counts in.

    Neighbouring pixels are alike, so an error in a kernel's sum harms more than errors in its
    taps. Each kernel is rounded by largest remainder, which keeps the sum.
    """
    kernels = weight.reshape(*weight.shape[:2], -1).astype(np.float32)
    steps = (np.abs(kernels).max(axis=(1, 2)).clip(min=1e-8) / limit).astype(np.float32)
    whole, rest = np.divmod(kernels / steps[:, None, None], 1)
    whole += (-rest).argsort().argsort() < np.rint(rest.sum(-1, keepdims=True))
    return whole.clip(-limit, limit).astype(np.int8).reshape(weight.shape), steps


def assemble(
    stripped: ModelProto,
    weights: Weights,
    precision: Precision,
    track: Callable[[Sequence[NodeProto]], Iterable[NodeProto]] = iter,
) -> ModelProto:
    """A whole model, in the quantise-dequantise form that OpenVINO and ONNX Runtime both fuse."""
    model = ModelProto()
    model.CopyFrom(stripped)
    graph = model.graph
    ranges: Ranges = {}
    if precision == "int8":
        weights = {name.removesuffix(FOR_INT8): weights[name] for name in sorted(weights)}
        ranges = json.loads({p.key: p.value for p in model.metadata_props}.get(_RANGES, "{}"))
    absent = {tensor.name for tensor in graph.initializer if not tensor.data_type}
    if (
        missing := absent.intersection(i for node in graph.node for i in node.input)
        - weights.keys()
    ):
        raise ModelError(f"the model's weights lack {', '.join(sorted(missing))}")

    writer = _Writer({name: weights[name] for name in absent & weights.keys()}, ranges, precision)
    for node in track(graph.node):
        writer.add(node)
    tensors = [tensor for tensor in graph.initializer if tensor.data_type]
    tensors += [numpy_helper.from_array(array, name) for name, array in writer.constants.items()]
    graph.CopyFrom(helper.make_graph(writer.nodes, graph.name, graph.input, graph.output, tensors))
    return model


class _Writer:
    """Copies nodes, and writes ahead of each the rounding that its inputs need."""

    def __init__(self, weights: Weights, ranges: Ranges, precision: Precision) -> None:
        self._weights = weights
        self._ranges = ranges
        # An unmarked layer computes in floats, and its weights shrink only to take less memory.
        shrunk = ("Gemm",) if ranges else ("Gemm", "Gather")
        self._shrunk = shrunk if precision == "int8" else ()
        self.nodes: list[NodeProto] = []
        self.constants: Weights = {}

    def add(self, node: NodeProto) -> None:
        limit = EIGHT_BITS if node.op_type in self._shrunk else None
        if node.op_type in ("Conv", "Gemm") and node.input[0] in self._ranges:
            limit = SEVEN_BITS
        if node.op_type == "Gemm" and limit == SEVEN_BITS:
            self._add_product(node)
            return
        for place, name in enumerate(node.input):
            if name in self._ranges and node.op_type in ("Conv", "AveragePool", "Add"):
                node.input[place] = self._rounded(name, *self._ranges[name])
            elif name in self._weights:
                node.input[place] = self._weight(name, limit)
        self.nodes.append(node)

    def _add_product(self, node: NodeProto) -> None:
        """CPUs multiply weights by unsigned bytes, so the input is lifted and the bias lowered."""
        source, matrix, *bias = node.input
        low, high = self._ranges[source]
        step = max(high - min(low, 0), 1e-6) / 255
        lift = max(0, round(-low / step)) * step
        weight = self._weight(matrix, SEVEN_BITS)
        sums = self.constants[f"{matrix}.whole"].sum(axis=1) * self.constants[f"{matrix}.step"]
        name = node.output[0]
        self.constants[f"{name}.lift"] = np.array(lift, np.float32)
        lowered = (self._weights[bias[0]] if bias else 0) - lift * sums
        self.constants[f"{name}.bias"] = lowered.astype(np.float32)
        self.nodes.append(helper.make_node("Add", [source, f"{name}.lift"], [f"{name}.lifted"]))
        node.input[:] = [self._rounded(f"{name}.lifted", 0, 255 * step), weight, f"{name}.bias"]
        self.nodes.append(node)

    def _weight(self, name: str, limit: int | None) -> str:
        array = self._weights[name]
        if limit is None or array.ndim < 2:
            self.constants[name] = array.astype(np.float32) if array.dtype.kind == "f" else array
            return name
        parts = [f"{name}.whole", f"{name}.step"]
        if parts[0] not in self.constants:
            self.constants.update(zip(parts, quantise_rows(array, limit), strict=True))
            self.nodes.append(
                helper.make_node("DequantizeLinear", parts, [f"{name}.rounded"], axis=0)
            )
        return f"{name}.rounded"

    def _rounded(self, name: str, low: float, high: float) -> str:
        grid = [f"{name}.step", f"{name}.zero"]
        if grid[0] not in self.constants:
            kind = np.int8 if low < 0 else np.uint8
            step = max(-low, high, 1e-6) / np.iinfo(kind).max
            self.constants |= {grid[0]: np.array(step, np.float32), grid[1]: np.array(0, kind)}
            self.nodes += [
                helper.make_node("QuantizeLinear", [name, *grid], [f"{name}.byte"]),
                helper.make_node("DequantizeLinear", [f"{name}.byte", *grid], [f"{name}.rounded"]),
            ]
        return f"{name}.rounded"
