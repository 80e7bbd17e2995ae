"""The CUDA path, on a GPU where there is one. Otherwise, all of it but the graphs' recording."""

import asyncio
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from support.models import SAMPLES, pixels_of
from support.processes import environment
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lifelog.errors import ModelError
from lifelog.models import trained
from lifelog.models.bundle import Bundle
from lifelog.models.passes import Begin
from lifelog.models.settings import SHIPPED
from lifelog.runtimes import cuda, cuda_networks
from lifelog_cli.samples import sample_photos
from lifelog_cli.wiring import Wiring
from lifelog_decoder.cuda.searches import Searches
from lifelog_decoder.writer import Writer
from lifelog_tagger.concepts import Concepts
from lifelog_training import export
from lifelog_training.architectures import new_captioner

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


async def described(describer):
    return await asyncio.gather(*map(describer.describe, map(pixels_of, SAMPLES)))


@pytest.fixture(scope="module")
def unrounded():
    """By the CPU path, without int8."""

    async def describe():
        async with Wiring(precision="fp32") as wiring:
            return await described(await wiring.describer(text=False))

    return asyncio.run(describe())


async def test_tags_and_captions_are_those_of_the_cpu_path(monkeypatch, unrounded):
    # Five photos make a full batch and a padded one.
    monkeypatch.setattr(cuda, "Gpu", partial(cuda.Gpu, DEVICE, half=False, sizes=(1, 3)))
    async with Wiring(accelerator="cuda") as wiring:
        describer = await wiring.describer(text=False)
        found = await described(describer)
        features = await describer.encoder.encode(pixels_of("cat"))
        explained = await describer.decoder.caption(features, found[0].tagging.tags, explain=True)
    assert [one.word for one in explained.attention] == found[0].caption.text.split()
    for expected, ours in zip(unrounded, found, strict=True):
        caption = expected.caption
        assert (ours.caption.model, ours.caption.text) == (caption.model, caption.text)
        assert ours.caption.confidence == pytest.approx(caption.confidence, abs=0.005)
        scores = {tag.name: tag.score for tag in ours.tagging.tags}
        for tag in expected.tagging.tags[:10]:
            assert scores[tag.name] == pytest.approx(tag.score, abs=0.005)


async def test_half_precision_sees_the_same_photo(monkeypatch, unrounded):
    monkeypatch.setattr(cuda, "Gpu", partial(cuda.Gpu, DEVICE, sizes=[1]))
    async with Wiring(accelerator="cuda") as wiring:
        ours = await (await wiring.describer(text=False)).describe(pixels_of("cat"))
    expected = unrounded[0]
    assert 0 < abs(ours.vector.values - expected.vector.values).max() < 0.005
    assert ours.tagging.tags[0].name == expected.tagging.tags[0].name
    assert ours.tagging.tags[0].score == pytest.approx(expected.tagging.tags[0].score, abs=0.01)
    assert "cat" in ours.caption.text.split()


class DeviceOnly(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        assert operator != torch.ops.aten.lift_fresh.default, "a tensor was made from host data"
        result = operator(*args, **(kwargs or {}))
        tensors = (one for one in tree_leaves((args, result)) if torch.is_tensor(one))
        assert all(tensor.is_cuda for tensor in tensors), operator
        return result


class Rehearsal(cuda.Gpu):
    """Calls what would be recorded, under CUDA's own autocast, on CUDA tensors with no values."""

    def __init__(self):
        super().__init__("cpu", sizes=[2])
        self.outputs, self._faking = [], FakeTensorMode()

    def place(self, module):
        for layer in super().place(module).modules():
            for own in (layer._parameters, layer._buffers):
                own.update({name: self._fake(t) for name, t in own.items() if t is not None})
        return module

    def record(self, function, inputs, kept=()):
        tensors = [*map(self._fake, (*kept, *inputs.tensors))]
        torch.set_autocast_enabled("cuda", True)  # `torch.autocast` declines without a device
        try:
            with self._faking, DeviceOnly():
                self.outputs += function(*tensors)
        finally:
            torch.set_autocast_enabled("cuda", False)

    def _fake(self, real):
        with self._faking:
            return torch.empty_strided(real.shape, real.stride(), dtype=real.dtype, device="cuda")


def test_no_network_does_what_a_graph_forbids():
    bundle, gpu = Bundle(SHIPPED), Rehearsal()
    cuda_networks.image_tower(gpu, bundle)
    cuda_networks.concept_scorer(gpu, Concepts(bundle).weights)
    Searches(gpu, trained.captioner(bundle), Writer(bundle))
    assert [len(tensor) for tensor in gpu.outputs] == [2] * 9


@pytest.mark.parametrize(
    "forbidden", [lambda x: x.sum().item(), lambda x: x.new_tensor([1]), lambda x: torch.arange(2)]
)
def test_rehearsal_catches_reads_and_copies(forbidden):
    gpu = Rehearsal()
    with pytest.raises((AssertionError, DataDependentOutputException)):
        gpu.record(lambda x: [forbidden(x)], gpu.inputs([pixels_of("cat")]))


@pytest.mark.parametrize("architecture", ["attention", "lstm", "dense-lstm", "small"])
def test_each_captioner_is_rebuilt_from_its_weights_alone(tmp_path, architecture):
    written, bundle = new_captioner(architecture, words=30, vector=576), Bundle.create(tmp_path)
    bundle.write_weights("decoder", export.weights_of(Begin(written)))
    read = trained.captioner(bundle)
    assert getattr(read, "links", None) == getattr(written, "links", None)
    torch.testing.assert_close(read.state_dict(), written.state_dict(), atol=1e-3, rtol=1e-3)


@pytest.mark.skipif(DEVICE == "cuda", reason="there is a GPU")
async def test_missing_gpu_is_an_error_and_not_a_slow_run():
    async with Wiring(accelerator="cuda") as wiring:
        with pytest.raises(ModelError, match="no CUDA device"):
            await wiring.describer()


def test_benchmark_needs_none_of_the_serving_libraries(tmp_path):
    (tmp_path / "cat.jpg").write_bytes(sample_photos()["chelsea.jpg"])
    absent = """google grpc joblib onnx openvino pic_scale pillow_heif platformdirs
        prometheus_client pydantic pydantic_settings rich structlog threadpoolctl tokenizers
        tritonclient"""
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys; sys.modules.update(dict.fromkeys({absent.split()}))"
    )
    script = Path(__file__).parents[2] / "benchmarks/gpu.py"
    options = f"--device={DEVICE}", "--batch=1", "--batches=2", "--processes=1"
    result = subprocess.run(
        [sys.executable, script, tmp_path, *options],
        env=environment(PYTHONPATH=tmp_path),
        capture_output=True,
        text=True,
    )
    assert "1 of 1 captions are the same" in result.stdout, result.stderr
