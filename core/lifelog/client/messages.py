"""The client's values from messages, and its filter to one."""

from datetime import UTC, datetime, timedelta, timezone

from lifelog.client.values import Entry, Filter, Fold, Hit, KeptBy
from lifelog.rpc.conversions import (
    caption_from_proto,
    tag_from_proto,
    time_source_from_proto,
    unusable_from_proto,
)
from lifelog.v1 import search_pb2 as pb


def entry_from(message: pb.Entry) -> Entry:
    offset, rule = timezone(timedelta(seconds=message.utc_offset_seconds)), message.kept_by
    described, held = message.HasField("model_caption"), message.HasField("expire_time")
    return Entry(
        id=message.id,
        name=message.name,
        device=message.device,
        capture_time=message.capture_time.ToDatetime(offset),
        time_source=time_source_from_proto(message.time_source),
        arrival_time=message.arrival_time.ToDatetime(UTC),
        caption=message.caption if message.HasField("caption") else None,
        corrected=message.corrected,
        model_caption=caption_from_proto(message.model_caption) if described else None,
        tags=tuple(map(tag_from_proto, message.tags)),
        unusable=unusable_from_proto(message.unusable),
        has_photo=message.has_photo,
        kept=message.kept,
        starred=message.starred,
        kept_by=KeptBy(rule.rule_id, rule.text, rule.reason) if rule.rule_id else None,
        expire_time=message.expire_time.ToDatetime(UTC) if held else None,
    )


def hit_from(message: pb.Hit) -> Hit:
    entry, fold = entry_from(message.entry), None
    if message.HasField("fold"):
        offset = entry.capture_time.tzinfo
        fold = Fold(
            message.fold.start_time.ToDatetime(offset),
            message.fold.end_time.ToDatetime(offset),
            tuple(message.fold.entry_ids),
        )
    highlights = tuple(slice(span.start, span.end) for span in message.highlights)
    return Hit(entry, message.score, highlights, tuple(message.matched_tags), fold)


def filter_message(where: Filter | None) -> pb.Filter | None:
    if where is None:
        return None
    if isinstance(where.devices, str) or isinstance(where.tags, str):
        raise TypeError("a filter's devices and tags are collections of strings")
    message = pb.Filter(
        weekdays=[pb.Weekday.ValueType(day + 1) for day in where.weekdays],
        devices=where.devices,
        tags=where.tags,
        kept=where.kept,
    )
    for side, bound in ("start", where.start), ("end", where.end):
        if isinstance(bound, datetime) and bound.tzinfo:
            getattr(message, f"{side}_time").FromDatetime(bound)
        elif bound:
            setattr(message, f"local_{side}", bound.isoformat())
    if where.time_of_day:
        start, end = (clock.hour * 60 + clock.minute for clock in where.time_of_day)
        message.time_of_day.CopyFrom(pb.TimeOfDay(start_minute=start, end_minute=end))
    return message
