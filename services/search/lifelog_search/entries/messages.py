"""Entries and filters as messages, and back."""

from datetime import UTC, datetime, timedelta

from google.protobuf.timestamp_pb2 import Timestamp

from lifelog.errors import InvalidInputError
from lifelog.rpc.conversions import (
    caption_to_proto,
    tags_to_proto,
    time_source_to_proto,
    timestamp_to_proto,
    unusable_to_proto,
)
from lifelog.v1 import search_pb2 as pb
from lifelog_search.index.filters import Filter
from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.state import PhotoState

DEFAULT_PAGE_SIZE = 20
MAX_PAGE_SIZE = 500
MAX_FILTER_VALUES = 32
MAX_FILTER_CHARACTERS = 200


def entry_message(stored: StoredEntry) -> pb.Entry:
    entry, retention = stored.entry, stored.retention
    held = retention.state is PhotoState.HELD
    return pb.Entry(
        id=entry.id,
        name=entry.name,
        device=entry.device,
        capture_time=timestamp_to_proto(entry.capture_time),
        utc_offset_seconds=int((entry.capture_time.utcoffset() or timedelta()).total_seconds()),
        time_source=time_source_to_proto(entry.time_source),
        arrival_time=timestamp_to_proto(entry.arrival_time),
        caption=stored.caption,
        corrected=stored.corrected_caption is not None,
        model_caption=caption_to_proto(entry.description.caption) if entry.description else None,
        tags=tags_to_proto(stored.tags),
        unusable=unusable_to_proto(entry.unusable),
        has_photo=retention.has_photo,
        kept=retention.kept,
        starred=retention.starred,
        kept_by=pb.KeptBy(**vars(retention.rule)) if retention.rule else None,
        expire_time=timestamp_to_proto(retention.expire_time) if held else None,
    )


def page_size(asked: int) -> int:
    return min(asked or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)


def filter_from(message: pb.Filter) -> Filter:
    for values in message.devices, message.tags:
        if len(values) > MAX_FILTER_VALUES or any(len(v) > MAX_FILTER_CHARACTERS for v in values):
            raise InvalidInputError(
                f"a filter takes up to {MAX_FILTER_VALUES} devices and tags,"
                f" of up to {MAX_FILTER_CHARACTERS} characters"
            )
    if not all(pb.WEEKDAY_MONDAY <= day <= pb.WEEKDAY_SUNDAY for day in message.weekdays):
        raise InvalidInputError("a filter's weekdays run from Monday, 1, to Sunday, 7")
    minutes = message.time_of_day.start_minute, message.time_of_day.end_minute
    if max(minutes) > 24 * 60:
        raise InvalidInputError("a filter's time of day is at most 1,440 minutes")
    states = frozenset(state for state in PhotoState if (state is PhotoState.KEPT) == message.kept)
    where = Filter(
        start=_instant(message.start_time) if message.HasField("start_time") else None,
        end=_instant(message.end_time) if message.HasField("end_time") else None,
        local_start=_local(message.local_start),
        local_end=_local(message.local_end),
        weekdays=frozenset(day - pb.WEEKDAY_MONDAY for day in message.weekdays) or None,
        minutes=(minutes,) if message.HasField("time_of_day") else (),
        devices=frozenset(message.devices) or None,
        states=states if message.HasField("kept") else None,
        tags=frozenset(message.tags),
    )
    for start, end in (where.start, where.end), (where.local_start, where.local_end):
        if start and end and end < start:
            raise InvalidInputError("the filter's time range ends before it starts")
    return where


def time_filter_message(time: Filter) -> pb.Filter:
    message = pb.Filter(
        start_time=timestamp_to_proto(time.start) if time.start else None,
        local_start=time.local_start.isoformat() if time.local_start else "",
        local_end=time.local_end.isoformat() if time.local_end else "",
        weekdays=[pb.Weekday.values()[day + 1] for day in sorted(time.weekdays or ())],
    )
    for start, end in time.minutes:
        message.time_of_day.CopyFrom(pb.TimeOfDay(start_minute=start, end_minute=end))
    return message


def aware_time(text: str, name: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = None
    if time is None or time.tzinfo is None:
        raise InvalidInputError(f"{name} must be like 2026-03-10T09:30:00+01:00")
    return time


def _instant(message: Timestamp) -> datetime:
    try:
        return message.ToDatetime(UTC)
    except ValueError:
        raise InvalidInputError("a filter's time is outside the years 1 to 9999") from None


def _local(text: str) -> datetime | None:
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = None
    if time is None or time.tzinfo:
        raise InvalidInputError("a local time must be like 2026-03-10 or 2026-03-10T09:30")
    return time
