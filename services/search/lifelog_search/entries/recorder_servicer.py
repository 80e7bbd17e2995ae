"""RecorderService, for ingest."""

from lifelog.domain import Entry, Recorded, entry_id
from lifelog.rpc.auth import Context, Scope, check_id, requires
from lifelog.rpc.conversions import time_source_from_proto, unusable_from_proto
from lifelog.rpc.tensors import description_from_proto
from lifelog.stages import Recorder
from lifelog.v1 import recorder_pb2 as pb
from lifelog.v1.recorder_pb2_grpc import RecorderServiceServicer
from lifelog_search.entries.messages import aware_time


class RecorderServicer(RecorderServiceServicer):
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    @requires(Scope.INTERNAL)
    async def Check(self, request: pb.CheckRequest, context: Context) -> pb.CheckResponse:
        known = await self._recorder.recorded(check_id(request.wearer, "wearer"), request.entry_id)
        return pb.CheckResponse(recorded=_message(known) if known else None)

    @requires(Scope.INTERNAL)
    async def Record(self, request: pb.RecordRequest, context: Context) -> pb.RecordResponse:
        described = request.HasField("description")
        entry = Entry(
            id=entry_id(request.wearer, request.sha256),
            wearer=check_id(request.wearer, "wearer"),
            device=check_id(request.device, "device"),
            name=request.name,
            sha256=request.sha256,
            capture_time=aware_time(request.capture_time, "the capture time"),
            time_source=time_source_from_proto(request.time_source),
            arrival_time=aware_time(request.arrival_time, "the arrival time"),
            description=description_from_proto(request.description) if described else None,
            unusable=unusable_from_proto(request.unusable),
        )
        return pb.RecordResponse(
            recorded=_message(await self._recorder.record(entry, request.photo))
        )


def _message(recorded: Recorded) -> pb.Recorded:
    return pb.Recorded(caption=recorded.caption, duplicate=recorded.duplicate)
