"""DiaryService."""

import asyncio
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import compress

from lifelog.errors import InvalidInputError
from lifelog.rpc.auth import Context, Scope, current_wearer, requires
from lifelog.rpc.conversions import tags_to_proto, timestamp_to_proto
from lifelog.v1 import diary_pb2 as pb
from lifelog.v1 import diary_pb2_grpc
from lifelog_search.diary.counts import count
from lifelog_search.diary.day import Event, events_of, local_days
from lifelog_search.index.contract import Index
from lifelog_search.retention.period import YEARS

MAX_DAY_ENTRIES = 50_000
MAX_COUNTED_DAYS = 31
_NAMES = 50


class DiaryServicer(diary_pb2_grpc.DiaryServiceServicer):
    def __init__(self, index: Index) -> None:
        self._index = index

    @requires(Scope.READ)
    async def GetDay(self, request: pb.GetDayRequest, context: Context) -> pb.GetDayResponse:
        day = _date(request.date)
        entries = []
        async for stored in self._index.scan(current_wearer(), local_days(day, day)):
            entries.append(stored)
            if len(entries) > MAX_DAY_ENTRIES:
                raise InvalidInputError(f"a diary's day has at most {MAX_DAY_ENTRIES} entries")
        events = await asyncio.to_thread(events_of, entries)
        return pb.GetDayResponse(events=map(_event_message, events))

    @requires(Scope.READ)
    async def ListDays(self, request: pb.ListDaysRequest, context: Context) -> pb.ListDaysResponse:
        wearer, (first, last) = current_wearer(), _span(request)
        days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
        found = await asyncio.gather(
            *(self._index.page(wearer, local_days(d, d), None, 1, newest_first=False) for d in days)
        )
        return pb.ListDaysResponse(dates=map(date.isoformat, compress(days, found)))

    @requires(Scope.READ)
    async def CountTags(
        self, request: pb.CountTagsRequest, context: Context
    ) -> pb.CountTagsResponse:
        entries = self._index.scan(current_wearer(), local_days(*_span(request)))
        buckets = await count(entries, by_hour=request.by_hour)
        return pb.CountTagsResponse(
            buckets=(
                pb.TagBucket(
                    date=day.isoformat(),
                    hour=hour,
                    entry_count=bucket.entries,
                    unusable_count=bucket.unusable,
                    tags=_commonest(bucket.tags),
                    activities=_commonest(bucket.activities),
                )
                for (day, hour), bucket in buckets.items()
            )
        )


def _span(request: pb.ListDaysRequest | pb.CountTagsRequest) -> tuple[date, date]:
    first, last = _date(request.first_date), _date(request.last_date or request.first_date)
    if not 0 <= (last - first).days < MAX_COUNTED_DAYS:
        raise InvalidInputError(f"ask for 1 to {MAX_COUNTED_DAYS} days, earliest first")
    return first, last


def _date(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        day = None
    if day is None or day.year not in YEARS:
        raise InvalidInputError(f"{text[:40]!r} is not a date such as 2026-03-10")
    return day


def _event_message(event: Event) -> pb.Event:
    start, end = event.entries[0].entry.capture_time, event.entries[-1].entry.capture_time
    return pb.Event(
        start_time=timestamp_to_proto(start),
        start_utc_offset_seconds=_offset(start),
        end_time=timestamp_to_proto(end),
        end_utc_offset_seconds=_offset(end),
        summary=event.summary,
        summary_entry_id=event.typical.entry.id,
        tags=event.tags,
        entry_ids=[stored.entry.id for stored in event.entries],
        kept_entry_ids=[stored.entry.id for stored in event.entries if stored.retention.kept],
        photo_entry_ids=[stored.entry.id for stored in event.entries if stored.retention.has_photo],
        summary_tags=tags_to_proto(event.typical.sure_tags),
    )


def _offset(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())


def _commonest(counts: Counter[str]) -> list[pb.TagCount]:
    return [pb.TagCount(name=name, count=count) for name, count in counts.most_common(_NAMES)]
