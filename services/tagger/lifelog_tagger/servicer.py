"""A tagger behind gRPC."""

from lifelog.domain import Features
from lifelog.rpc.auth import Context, Scope, requires
from lifelog.rpc.conversions import tagging_to_proto
from lifelog.rpc.tensors import (
    CELLS_SHAPE,
    PIXELS_SHAPE,
    not_sent,
    photo_vector_from_proto,
    tensor_from_proto,
)
from lifelog.stages import Tagger
from lifelog.v1 import tagger_pb2 as pb
from lifelog.v1.tagger_pb2_grpc import TaggerServiceServicer


class TaggerServicer(TaggerServiceServicer):
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger

    @requires(Scope.INTERNAL)
    async def Tag(self, request: pb.TagRequest, context: Context) -> pb.TagResponse:
        pixels = not_sent()
        if request.HasField("pixels"):
            pixels = tensor_from_proto(request.pixels, PIXELS_SHAPE, "pixels")
        features = Features(
            regions=not_sent(),
            cells=tensor_from_proto(request.cells, CELLS_SHAPE, "cells"),
            vector=photo_vector_from_proto(request.vector),
        )
        return pb.TagResponse(tagging=tagging_to_proto(await self._tagger.tag(pixels, features)))
