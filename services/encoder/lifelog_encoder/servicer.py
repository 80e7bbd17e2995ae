"""An encoder behind gRPC."""

from lifelog.errors import InvalidInputError
from lifelog.rpc.auth import Context, Scope, requires
from lifelog.rpc.stage_clients import MAX_TEXTS
from lifelog.rpc.tensors import PIXELS_SHAPE, tensor_from_proto, tensor_to_proto, vector_to_proto
from lifelog.stages import Encoder
from lifelog.v1 import encoder_pb2 as pb
from lifelog.v1.encoder_pb2_grpc import EncoderServiceServicer


class EncoderServicer(EncoderServiceServicer):
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    @requires(Scope.INTERNAL)
    async def Encode(self, request: pb.EncodeRequest, context: Context) -> pb.EncodeResponse:
        pixels = tensor_from_proto(request.pixels, PIXELS_SHAPE, "pixels")
        features = await self._encoder.encode(pixels)
        return pb.EncodeResponse(
            regions=tensor_to_proto(features.regions),
            cells=tensor_to_proto(features.cells),
            vector=vector_to_proto(features.vector),
        )

    @requires(Scope.INTERNAL)
    async def Embed(self, request: pb.EmbedRequest, context: Context) -> pb.EmbedResponse:
        if len(request.texts) > MAX_TEXTS:
            raise InvalidInputError(f"one call embeds at most {MAX_TEXTS} texts")
        vectors = await self._encoder.embed(list(request.texts))
        return pb.EmbedResponse(vectors=map(vector_to_proto, vectors))
