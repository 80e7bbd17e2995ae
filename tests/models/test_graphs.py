import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from lifelog.errors import ModelError
from lifelog.models import graphs
from lifelog.runtimes.cpu import Network
from lifelog_training import export


@pytest.fixture(scope="module")
def small():
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(4, 8, 3), nn.Flatten(), nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 8)
    )
    inputs = torch.randn(1, 4, 4, 4)
    graph, weights = export.trace(network, [inputs]), export.weights_of(network)
    export.calibrate(graph, weights, [[inputs.numpy()]], share=1)
    return graph, weights, inputs.numpy(), network(inputs).detach().numpy()


@pytest.mark.parametrize(("precision", "least", "most"), [("fp32", -1, 1e-5), ("int8", 1e-5, 0.02)])
def test_assembled_graph_agrees_with_torch_in_both_runtimes(small, precision, least, most):
    graph, weights, inputs, expected = small
    model = graphs.assemble(graph, weights, precision).SerializeToString()
    session = onnxruntime.InferenceSession(model)
    for (found,) in (
        Network(model, 1)(inputs),
        session.run(None, {session.get_inputs()[0].name: inputs}),
    ):
        assert least < np.abs(found - expected).max() < most


def test_missing_weight_is_named(small):
    graph, weights, *_ = small
    with pytest.raises(ModelError, match=r"lack 2\.bias"):
        graphs.assemble(graph, {k: w for k, w in weights.items() if k != "2.bias"}, "int8")


@given(
    st.integers(0, 2**32), st.sampled_from([(5, 7), (3, 4, 3, 3)]), st.sampled_from([0, 1e-3, 50])
)
def test_rounding_stays_in_seven_bits_and_keeps_each_kernels_sum(seed, shape, scale):
    weight = (np.random.default_rng(seed).normal(size=shape) * scale).astype(np.float32)
    whole, steps = graphs.quantise_rows(weight, graphs.SEVEN_BITS)
    assert 2 * 255 * int(np.abs(whole).max()) < 2**15
    error = whole.reshape(*shape[:2], -1) - weight.reshape(*shape[:2], -1) / steps[:, None, None]
    assert np.abs(error).max() < 1
    assert np.abs(error.sum(axis=-1)).max() < 0.501
