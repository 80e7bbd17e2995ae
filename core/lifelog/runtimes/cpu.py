"""Runs ONNX models on the CPU, with OpenVINO."""

import ctypes
import platform
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cachetools import cached
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lifelog.models.settings import ModelSettings

# OpenVINO reports its own import to its makers, unless the package that sends reports is absent.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402


def cores(settings: ModelSettings) -> int:
    """How many threads may compute. A container's CPU limit counts, not the node's size."""
    return settings.threads or int(cpu_count())


class Network:
    """A model that `streams` threads can call at once.

    A call runs on one core. Photos spread over cores better than the layers of one photo do.
    `lengths` fix each input's free axes, in order. OpenVINO then plans once, and far better.
    """

    def __init__(
        self, model: Path | bytes | openvino.Model, streams: int, lengths: Sequence[int] = ()
    ) -> None:
        graph = model if isinstance(model, openvino.Model) else _read(model)
        if lengths:
            graph.reshape({port: _fixed(port.partial_shape, lengths) for port in graph.inputs})
        self._compiled = openvino.Core().compile_model(
            graph,
            "CPU",
            {
                "NUM_STREAMS": streams,
                "INFERENCE_NUM_THREADS": streams,
                "ENABLE_CPU_PINNING": False,
                "ENABLE_HYPER_THREADING": True,
                # Left alone, both depend on the CPU, and so would the captions.
                "INFERENCE_PRECISION_HINT": "f32",
                "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            },
        )
        self._own = threading.local()
        if platform.libc_ver()[0] == "glibc":  # which would keep the compiler's scratch memory
            ctypes.CDLL(None).malloc_trim(0)

    def __call__(self, *inputs: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        if not hasattr(self._own, "request"):
            self._own.request = self._compiled.create_infer_request()
        return tuple(self._own.request.infer(inputs, share_inputs=True).to_tuple())

    def bind(self, *buffers: NDArray[Any]) -> Callable[[], tuple[NDArray[Any], ...]]:
        """A call that reads these arrays in place, and whose outputs last until the next one.

        To a small network, passing arrays in and out costs as much as running.
        """
        request = self._compiled.create_infer_request()
        for place, buffer in enumerate(buffers):
            request.set_input_tensor(place, openvino.Tensor(buffer, shared_memory=True))
        return lambda: tuple(request.infer(share_outputs=True).to_tuple())


def in_any_size(model: Path, streams: int) -> Callable[..., Network]:
    """Gives the network for these lengths. Each is compiled on first use, from shared weights."""
    graph = _read(model)

    @cached({}, condition=threading.Condition())
    def sized(*lengths: int) -> Network:
        return Network(graph.clone(), streams, lengths)

    return sized


def _read(model: Path | bytes) -> openvino.Model:
    # After even a tiny product, numpy's helper threads spin on the cores that the model needs.
    threadpool_limits(1, "blas")
    return openvino.Core().read_model(model)


def _fixed(shape: openvino.PartialShape, lengths: Sequence[int]) -> list[int]:
    given = iter(lengths)
    return [next(given) if axis.is_dynamic else axis.get_length() for axis in shape]
