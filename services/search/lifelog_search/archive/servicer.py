"""ArchiveService."""

from collections.abc import AsyncIterator

from lifelog.errors import InvalidInputError
from lifelog.rpc.auth import Context, Scope, current_wearer, requires
from lifelog.v1 import archive_pb2 as pb
from lifelog.v1 import archive_pb2_grpc
from lifelog_search.archive.archivist import Archivist, Kind, Record, Restored

MAX_RECORDS = 500
_REPLY_BYTES = 2**19

_KIND_NUMBERS = {kind: pb.RecordKind.Value(f"RECORD_KIND_{kind.name}") for kind in Kind}
_KINDS = {number: kind for kind, number in _KIND_NUMBERS.items()}


class ArchiveServicer(archive_pb2_grpc.ArchiveServiceServicer):
    def __init__(self, archivist: Archivist) -> None:
        self._archivist = archivist

    @requires(Scope.READ)
    async def Export(
        self, request: pb.ExportRequest, context: Context
    ) -> AsyncIterator[pb.ExportResponse]:
        reply, size = pb.ExportResponse(), 0
        records = self._archivist.export(current_wearer(), entries_only=request.entries_only)
        async for record in records:
            reply.records.add(kind=_KIND_NUMBERS[record.kind], json=record.json, photo=record.photo)
            size += len(record.json) + len(record.photo)
            if size >= _REPLY_BYTES:
                yield reply
                reply, size = pb.ExportResponse(), 0
        if reply.records:
            yield reply

    @requires(Scope.WRITE)
    async def Restore(self, request: pb.RestoreRequest, context: Context) -> pb.RestoreResponse:
        if len(request.records) > MAX_RECORDS:
            raise InvalidInputError(f"send at most {MAX_RECORDS} records a call")
        if any(record.kind not in _KINDS for record in request.records):
            raise InvalidInputError("a record is of no kind that this Lifelog knows")
        records = [Record(_KINDS[r.kind], r.json, r.photo) for r in request.records]
        results = await self._archivist.restore(current_wearer(), records, force=request.force)
        return pb.RestoreResponse(results=map(_result_message, results))


def _result_message(result: Restored) -> pb.RestoreResult:
    name = result.outcome.name if result.outcome else "REJECTED"
    return pb.RestoreResult(
        outcome=pb.RestoreOutcome.Value(f"RESTORE_OUTCOME_{name}"),
        entry_id=result.entry_id,
        error=result.error,
    )
