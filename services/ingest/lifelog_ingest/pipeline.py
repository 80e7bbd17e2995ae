"""From a photo's bytes to its receipt, whichever way it came."""

import asyncio
import hashlib
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import partial
from weakref import WeakValueDictionary

import structlog
from joblib import cpu_count

from lifelog import tracing
from lifelog.describe import Describer
from lifelog.domain import Entry, Recorded, Unusable, entry_id
from lifelog.errors import BadPhotoError
from lifelog.photos.capture_time import capture_time
from lifelog.photos.decoding import Decoded, Photo
from lifelog.photos.unusable import why_unusable
from lifelog.photos.zones import parse_zone
from lifelog.runtimes.workers import IN_A_ROW, Workers, one_by_one
from lifelog.stages import Recorder
from lifelog_ingest import metrics
from lifelog_ingest.budget import Budget
from lifelog_ingest.receipts import Receipt
from lifelog_ingest.retries import with_retries
from lifelog_ingest.settings import IngestSettings
from lifelog_ingest.suspects import Suspects

MAX_NAME_LENGTH = 255
MAX_BYTES_IN_FLIGHT = 256 * 2**20
_MAX_DECODE_THREADS = 8
_HASHED_IN_PLACE = 2**19  # bytes that take less time to hash than to hand to a thread

_Seen = tuple[Decoded, Unusable | None]

log = structlog.get_logger()


@dataclass(frozen=True)
class Arrival:
    wearer: str
    device: str
    name: str
    data: bytes = field(repr=False)
    file_time: datetime | None = None
    zone: tzinfo | None = None
    redelivered: bool = False
    time: datetime = field(default_factory=partial(datetime.now, UTC))


class Pipeline:
    def __init__(self, settings: IngestSettings, describer: Describer, recorder: Recorder) -> None:
        self._describer = describer
        self._recorder = recorder
        self._zone = parse_zone(settings.time_zone) if settings.time_zone else None
        # Unlike the standard library's count, this one heeds a container's CPU limit.
        threads = min(cpu_count(), _MAX_DECODE_THREADS)
        self._look_at = Workers[_Seen | int](
            "image decoder", one_by_one(_look_at), IN_A_ROW, threads
        )
        self._decoding = Budget(settings.decode_memory_mb * 2**20, 2 * IN_A_ROW * threads)
        self._suspects = Suspects(settings.data_dir / "decoding")
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.room = Budget(MAX_BYTES_IN_FLIGHT, settings.photos_in_flight)
        """A route that can wait to read a photo takes its size from this before `accept`."""

    async def close(self) -> None:
        await asyncio.to_thread(self._look_at.close)
        await self._suspects.close()

    async def known(self, wearer: str, sha256: str) -> Recorded | None:
        return await self._recorder.recorded(wearer, entry_id(wearer, sha256))

    async def accept(
        self, arrival: Arrival, *, outlast_outages: bool, has_room: bool = True
    ) -> Receipt:
        """A fault that is not the photo's own is raised, never turned into a receipt."""
        with metrics.IN_FLIGHT.track_inprogress(), metrics.ADMISSION.job() as job:
            async with nullcontext() if has_room else self.room.holding(len(arrival.data)):
                job.start()
                return await self._answer(arrival, outlast_outages)

    async def look_at(self, data: bytes) -> _Seen:
        """Decode a photo that will not be stored, within the same limits."""
        async with self.room.holding(len(data)):
            return await self._decode(data, await _sha256(data), suspect=False)

    async def _answer(self, arrival: Arrival, outlast_outages: bool) -> Receipt:
        sha256 = await _sha256(arrival.data)
        identity = entry_id(arrival.wearer, sha256)
        tracing.note("lifelog.entry_id", identity)
        try:
            # A resend waits for the first copy, and then finds it recorded.
            async with self._turns.setdefault(identity, asyncio.Lock()):
                recorded = await self._record(arrival, sha256, outlast_outages)
        except BadPhotoError as error:
            return rejection(sha256, error)
        except Exception:
            metrics.PHOTOS.labels("failed").inc()
            log.exception("a photo failed, and gets no receipt")
            raise
        metrics.PHOTOS.labels(_outcome(recorded)).inc()
        return Receipt("stored", sha256, caption=recorded.caption, duplicate=recorded.duplicate)

    async def _record(self, arrival: Arrival, sha256: str, outlast_outages: bool) -> Recorded:
        step = partial(with_retries, outlast_outages=outlast_outages)
        if known := await step("lookup", lambda: self.known(arrival.wearer, sha256)):
            return known

        # A redelivered photo may have crashed another replica, whose marks are not here.
        decode = partial(self._decode, arrival.data, sha256, suspect=arrival.redelivered)
        decoded, unusable = await step("decode", decode)
        description = None
        if not unusable:
            description = await step("describe", lambda: self._describer.describe(decoded.pixels))

        zone = arrival.zone or self._zone
        time, source = capture_time(
            decoded.exif_time, arrival.name, arrival.file_time, arrival.time, zone
        )
        entry = Entry(
            id=entry_id(arrival.wearer, sha256),
            wearer=arrival.wearer,
            device=arrival.device,
            name=arrival.name,
            sha256=sha256,
            capture_time=time,
            time_source=source,
            arrival_time=arrival.time,
            description=description,
            unusable=unusable,
        )
        recorded = await step("record", lambda: self._recorder.record(entry, arrival.data))
        if not recorded.duplicate:
            metrics.note_entry(entry)
        return recorded

    async def _decode(self, data: bytes, sha256: str, *, suspect: bool) -> _Seen:
        async with self._suspects.decoding(sha256, data, suspect=suspect):
            allowed = self._decoding.least
            while True:
                async with self._decoding.holding(allowed):
                    seen = await self._look_at(data, allowed)
                if not isinstance(seen, int):
                    return seen
                allowed = seen


def rejection(sha256: str, error: BadPhotoError) -> Receipt:
    metrics.note_rejection(error)
    return Receipt("rejected", sha256, reason=str(error))


async def _sha256(data: bytes) -> str:
    if len(data) <= _HASHED_IN_PLACE:
        return hashlib.sha256(data).hexdigest()
    return (await asyncio.to_thread(hashlib.sha256, data)).hexdigest()


def _look_at(data: bytes, allowed_bytes: int) -> _Seen | int | BadPhotoError:
    """For a photo that needs more memory than is allowed, only how much."""
    try:
        photo = Photo(data)
        if photo.decoded_bytes > allowed_bytes:
            return photo.decoded_bytes
        decoded = photo.decode()
    except BadPhotoError as error:
        return error.bare()
    return decoded, why_unusable(decoded.pixels)


def _outcome(recorded: Recorded) -> str:
    if recorded.duplicate:
        return "duplicate"
    return "unusable" if recorded.caption is None else "captioned"
