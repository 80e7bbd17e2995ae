"""The three model stages, each on the runtime that the settings choose."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import aclosing, closing
from typing import TYPE_CHECKING, Protocol, TypeVar

from lifelog.models.settings import ModelSettings
from lifelog.runtimes.settings import RuntimeSettings
from lifelog.stages import Decoder, Encoder, Tagger
from lifelog_cli.extras import needs_extra

if TYPE_CHECKING:
    from lifelog.runtimes.batched import Batched
    from lifelog.runtimes.cuda import Gpu, Run
    from lifelog.runtimes.triton import TritonModel
    from lifelog_cli.wiring import Wiring
    from lifelog_encoder.encoder import TextEncoder


async def encoder(wiring: Wiring, *, text: bool) -> Encoder:
    from lifelog.models.bundle import Bundle
    from lifelog_encoder.encoder import BatchedEncoder, ResNetEncoder

    settings = wiring.read(ModelSettings)
    bundle = Bundle(settings.bundle)
    tower: Batched
    if wiring.read(RuntimeSettings).triton_address:
        tower = await _on_triton(wiring, bundle.model_id("encoder"), "encoder")
    elif gpu := _gpu(wiring):
        from lifelog.runtimes.cuda_networks import image_tower

        tower = _batched(wiring, "encoder", gpu, await asyncio.to_thread(image_tower, gpu, bundle))
    else:
        return await _built(wiring, lambda: ResNetEncoder.load(settings, text=text))
    batched = wiring.enter_context(closing(BatchedEncoder(settings, tower)))
    if text:
        await asyncio.to_thread(batched.warm_text)
    return batched


async def text_encoder(wiring: Wiring) -> TextEncoder:
    """For a command that sees no photo."""
    from lifelog_encoder.encoder import TextEncoder

    texts = await _built(wiring, lambda: TextEncoder(wiring.read(ModelSettings)))
    await asyncio.to_thread(texts.warm_text)
    return texts


async def tagger(wiring: Wiring) -> Tagger:
    from lifelog_tagger import ultralytics_tagger as yolo
    from lifelog_tagger.settings import TaggerSettings
    from lifelog_tagger.tagger import BatchedTagger, ConceptTagger, load_concepts

    settings, runtime = wiring.read(TaggerSettings), wiring.read(RuntimeSettings)
    if path := wiring.read(yolo.UltralyticsSettings).ultralytics_model:
        if runtime.triton_address:
            name = yolo.model_id(path)
            detector = await _on_triton(wiring, name, "tagger")
            return yolo.BatchedUltralyticsTagger(name, detector.parameter("classes"), detector)
        return await _built(wiring, lambda: yolo.UltralyticsTagger.load(path))
    if runtime.triton_address:
        concepts = await asyncio.to_thread(load_concepts, settings)
        return BatchedTagger(concepts, await _on_triton(wiring, concepts.model, "tagger"))
    if gpu := _gpu(wiring):
        from lifelog.runtimes.cuda_networks import concept_scorer

        concepts = await asyncio.to_thread(load_concepts, settings)
        scorer = await asyncio.to_thread(concept_scorer, gpu, concepts.weights)
        return BatchedTagger(concepts, _batched(wiring, "tagger", gpu, scorer))
    return await _built(wiring, lambda: ConceptTagger.load(settings))


async def decoder(wiring: Wiring) -> Decoder:
    from lifelog_decoder.decoder import BeamDecoder

    settings = wiring.read(ModelSettings)
    if gpu := _gpu(wiring):
        from lifelog_decoder.cuda.decoder import CudaDecoder

        return await _built(wiring, lambda: CudaDecoder(settings, gpu))
    return await _built(wiring, lambda: BeamDecoder.load(settings))


class _Closes(Protocol):
    def close(self) -> None: ...


_Stage = TypeVar("_Stage", bound=_Closes)


async def _built(wiring: Wiring, build: Callable[[], _Stage]) -> _Stage:
    return wiring.enter_context(closing(await asyncio.to_thread(build)))


def _gpu(wiring: Wiring) -> Gpu | None:
    if wiring.read(RuntimeSettings).accelerator != "cuda":
        return None
    with needs_extra("cuda"):
        from lifelog.runtimes.cuda import Gpu
    return Gpu()


def _batched(wiring: Wiring, stage: str, gpu: Gpu, run: Run) -> Batched:
    from lifelog.runtimes.workers import Workers

    return wiring.enter_context(closing(Workers(stage, run, gpu.batch)))


async def _on_triton(wiring: Wiring, name: str, stage: str) -> TritonModel:
    from lifelog.runtimes.triton import TritonModel

    runtime = wiring.read(RuntimeSettings)
    assert runtime.triton_address
    tls = runtime.internal_tls if runtime.triton_tls else None
    model = TritonModel(runtime.triton_address, tls, name, stage)
    await wiring.enter_async_context(aclosing(model))
    await model.wait()
    return model
