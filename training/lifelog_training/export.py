"""Turns a torch network into the weightless ONNX graph that a bundle carries."""

import warnings
from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper
from torch import nn

from lifelog.models import graphs
from lifelog.models.backbone import Weights
from lifelog.runtimes.cpu import Network


def weights_of(network: nn.Module) -> Weights:
    return {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}


def free(*axes: int) -> dict[int, object]:
    """An input's shape, when these axes' lengths may differ from the example's."""
    return dict.fromkeys(axes, torch.export.Dim.DYNAMIC)


def trace(
    network: nn.Module, example: Sequence[object], shapes: list[Any] | None = None
) -> ModelProto:
    with warnings.catch_warnings(action="ignore"):
        # The optimiser would fold weights into constants that no longer bear their names.
        program = torch.onnx.export(
            network.eval(), tuple(example), dynamic_shapes=shapes, optimize=False, verbose=False
        )
    assert program is not None
    model: ModelProto = program.model_proto
    graphs.strip(model, network.state_dict())
    graph = model.graph
    # The exporter's notes hold this machine's file paths, and shapes that new concepts change.
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def calibrate(
    graph: ModelProto,
    weights: Weights,
    samples: Iterable[Sequence[NDArray[Any]]],
    share: float,
    in_floats: Container[str] = (),
) -> None:
    """Mark each layer's input with a range that covers the extremes of this share of samples.

    A layer whose weight is named in `in_floats` stays unmarked.
    """
    names = graphs.layer_inputs(graph, in_floats)
    if not names:
        return
    probe = graphs.assemble(graph, weights, "fp32")
    probe.graph.ClearField("output")
    for name in names:
        probe.graph.node.append(helper.make_node("Identity", [name], [f"{name}.seen"]))
        seen = helper.make_tensor_value_info(f"{name}.seen", TensorProto.FLOAT, None)
        probe.graph.output.append(seen)
    network = Network(probe.SerializeToString(), streams=1)
    extremes = np.array([[(t.min(), t.max()) for t in network(*sample)] for sample in samples])
    lows = np.quantile(extremes[..., 0], 1 - share, axis=0).tolist()
    highs = np.quantile(extremes[..., 1], share, axis=0).tolist()
    graphs.set_ranges(graph, dict(zip(names, zip(lows, highs, strict=True), strict=True)))
