"""ExplainService."""

from lifelog.describe import Describer
from lifelog.rpc.auth import Context, Scope, current_wearer, requires
from lifelog.rpc.conversions import caption_to_proto, tags_to_proto, unusable_to_proto
from lifelog.v1 import explain_pb2 as pb
from lifelog.v1.explain_pb2_grpc import ExplainServiceServicer
from lifelog_ingest.pipeline import Pipeline


class ExplainServicer(ExplainServiceServicer):
    def __init__(self, pipeline: Pipeline, describer: Describer) -> None:
        self._pipeline = pipeline
        self._describer = describer

    @requires(Scope.READ)
    async def Explain(self, request: pb.ExplainRequest, context: Context) -> pb.ExplainResponse:
        current_wearer()  # a token that names nobody would escape the rate limit
        decoded, unusable = await self._pipeline.look_at(request.photo)
        if unusable:
            return pb.ExplainResponse(unusable=unusable_to_proto(unusable))
        description = await self._describer.describe(decoded.pixels, explain=True)
        return pb.ExplainResponse(
            caption=caption_to_proto(description.caption),
            tags=tags_to_proto(description.tagging.tags),
        )
