"""Sends files to the ingest service, skipping those that it has."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import grpc
from google.protobuf.timestamp_pb2 import Timestamp

from lifelog.errors import BadPhotoError
from lifelog.photos.finding import read_photo
from lifelog.v1 import ingest_pb2 as pb
from lifelog.v1.ingest_pb2_grpc import IngestServiceStub

Item = TypeVar("Item")

# Few enough to be still in the page cache when read again, and enough to keep the models busy.
_FILES_PER_STREAM = 500
_FILES_PER_CHECK = 100


@dataclass(frozen=True)
class Outcome:
    file: Path
    status: Literal["stored", "duplicate", "rejected", "failed"]
    entry_id: str | None = None
    caption: str | None = None
    error: str | None = None


class Uploader:
    def __init__(self, channel: grpc.Channel, device: str, time_zone: str | None) -> None:
        self._stub = IngestServiceStub(channel)
        self._device = device
        self._time_zone = time_zone or ""

    def upload(self, files: Sequence[Path]) -> Iterator[Outcome]:
        """One outcome for each file, in no set order."""
        for batch in _batches(files, _FILES_PER_STREAM):
            answered = set()
            for part in _batches(batch, _FILES_PER_CHECK):
                for outcome in self._check(part):
                    answered.add(outcome.file)
                    yield outcome
            yield from self._send([file for file in batch if file not in answered])

    def _check(self, files: Sequence[Path]) -> Iterator[Outcome]:
        digests = {}
        for file in files:
            try:
                digests[file] = hashlib.sha256(read_photo(file)).hexdigest()
            except BadPhotoError as error:
                yield Outcome(file, "rejected", error=str(error))
        answer = self._stub.CheckPhotos(pb.CheckPhotosRequest(sha256=digests.values()))
        known = {photo.sha256: photo for photo in answer.stored}
        yield from (_stored(file, known[sha]) for file, sha in digests.items() if sha in known)

    def _send(self, files: Sequence[Path]) -> Iterator[Outcome]:
        sent: list[Path] = []
        unreadable: list[Outcome] = []

        def requests() -> Iterator[pb.UploadRequest]:
            for file in files:
                try:
                    request = self._request(file)
                except (BadPhotoError, OSError) as error:  # the card was pulled out meanwhile
                    unreadable.append(Outcome(file, "failed", error=str(error)))
                else:
                    sent.append(file)
                    yield request

        for answer in self._stub.Upload(requests()):
            file = sent[answer.index]
            if answer.status == pb.UPLOAD_STATUS_STORED:
                yield _stored(file, answer.stored)
            elif answer.status == pb.UPLOAD_STATUS_REJECTED:
                yield Outcome(file, "rejected", error=answer.reason)
            else:
                yield Outcome(file, "failed", error=answer.reason)
        yield from unreadable

    def _request(self, file: Path) -> pb.UploadRequest:
        return pb.UploadRequest(
            name=os.fsencode(file.name).decode(errors="replace"),
            data=read_photo(file),
            file_time=Timestamp(seconds=int(file.stat().st_mtime)),
            time_zone=self._time_zone,
            device=self._device,
        )


def _stored(file: Path, photo: pb.StoredPhoto) -> Outcome:
    caption = photo.caption if photo.HasField("caption") else None
    return Outcome(file, "duplicate" if photo.duplicate else "stored", photo.entry_id, caption)


def _batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
