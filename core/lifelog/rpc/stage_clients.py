"""The model stages, as they look from another process."""

from collections.abc import Sequence

import grpc

from lifelog.domain import Caption, Features, Pixels, Tag, Tagging, Vector
from lifelog.rpc.conversions import caption_from_proto, tagging_from_proto, tags_to_proto
from lifelog.rpc.status import translated_errors
from lifelog.rpc.tensors import (
    CELLS_SHAPE,
    REGIONS_SHAPE,
    tensor_from_proto,
    tensor_to_proto,
    vector_from_proto,
    vector_to_proto,
)
from lifelog.v1.decoder_pb2 import CaptionRequest
from lifelog.v1.decoder_pb2_grpc import DecoderServiceStub
from lifelog.v1.encoder_pb2 import EmbedRequest, EncodeRequest
from lifelog.v1.encoder_pb2_grpc import EncoderServiceStub
from lifelog.v1.tagger_pb2 import TagRequest
from lifelog.v1.tagger_pb2_grpc import TaggerServiceStub

MAX_TEXTS = 256
"""In one call to Embed."""


class EncoderClient:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._stub = EncoderServiceStub(channel)

    async def encode(self, pixels: Pixels) -> Features:
        with translated_errors():
            reply = await self._stub.Encode(EncodeRequest(pixels=tensor_to_proto(pixels)))
        return Features(
            regions=tensor_from_proto(reply.regions, REGIONS_SHAPE, "regions"),
            cells=tensor_from_proto(reply.cells, CELLS_SHAPE, "cells"),
            vector=vector_from_proto(reply.vector),
        )

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for start in range(0, len(texts), MAX_TEXTS):
            with translated_errors():
                reply = await self._stub.Embed(EmbedRequest(texts=texts[start : start + MAX_TEXTS]))
            vectors += map(vector_from_proto, reply.vectors)
        return vectors


class TaggerClient:
    def __init__(self, channel: grpc.aio.Channel, *, send_pixels: bool = False) -> None:
        self._stub = TaggerServiceStub(channel)
        self._send_pixels = send_pixels

    async def tag(self, pixels: Pixels, features: Features) -> Tagging:
        request = TagRequest(
            cells=tensor_to_proto(features.cells),
            vector=vector_to_proto(features.vector),
            pixels=tensor_to_proto(pixels) if self._send_pixels else None,
        )
        with translated_errors():
            reply = await self._stub.Tag(request)
        return tagging_from_proto(reply.tagging)


class DecoderClient:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._stub = DecoderServiceStub(channel)

    async def caption(
        self, features: Features, tags: Sequence[Tag], *, explain: bool = False
    ) -> Caption:
        request = CaptionRequest(
            regions=tensor_to_proto(features.regions),
            vector=vector_to_proto(features.vector),
            tags=tags_to_proto(tags),
            explain=explain,
        )
        with translated_errors():
            reply = await self._stub.Caption(request)
        return caption_from_proto(reply.caption)
