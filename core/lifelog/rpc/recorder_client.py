"""The log, as it looks from an ingest in another process."""

import grpc

from lifelog.domain import Entry, Recorded
from lifelog.rpc.conversions import time_source_to_proto, unusable_to_proto
from lifelog.rpc.status import translated_errors
from lifelog.rpc.tensors import description_to_proto
from lifelog.v1 import recorder_pb2 as pb
from lifelog.v1.recorder_pb2_grpc import RecorderServiceStub


class RecorderClient:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._stub = RecorderServiceStub(channel)

    async def recorded(self, wearer: str, entry_id: str) -> Recorded | None:
        with translated_errors():
            reply = await self._stub.Check(pb.CheckRequest(wearer=wearer, entry_id=entry_id))
        return _recorded(reply.recorded) if reply.HasField("recorded") else None

    async def record(self, entry: Entry, photo: bytes) -> Recorded:
        request = pb.RecordRequest(
            wearer=entry.wearer,
            device=entry.device,
            name=entry.name,
            sha256=entry.sha256,
            capture_time=entry.capture_time.isoformat(),
            time_source=time_source_to_proto(entry.time_source),
            arrival_time=entry.arrival_time.isoformat(),
            description=description_to_proto(entry.description) if entry.description else None,
            unusable=unusable_to_proto(entry.unusable),
            photo=photo,
        )
        with translated_errors():
            return _recorded((await self._stub.Record(request)).recorded)


def _recorded(message: pb.Recorded) -> Recorded:
    return Recorded(message.caption if message.HasField("caption") else None, message.duplicate)
