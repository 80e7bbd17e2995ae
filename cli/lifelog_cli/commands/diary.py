"""`lifelog diary`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone
from typing import TYPE_CHECKING, Annotated

import typer

from lifelog_cli.connection import Needs, connect
from lifelog_cli.options import DataDir, Json, Wearer
from lifelog_cli.output import print_json, print_line
from lifelog_cli.periods import parse_day
from lifelog_cli.phrases import counted

if TYPE_CHECKING:
    from lifelog.v1.diary_pb2 import Event, TagBucket, TagCount

app = typer.Typer()

_DAYS_A_CALL = 7
_NAMES_SHOWN = 5
# With ":", "@" and the dot of "www." escaped, no renderer makes a link of a caption.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&$!:@]|(?<=www)\.", re.IGNORECASE)


@app.command()
def diary(
    day: Annotated[str, typer.Argument(metavar="DATE", help="2026-03-10, today or yesterday.")],
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Go on to this day, inclusive.")
    ] = None,
    counts: Annotated[
        bool, typer.Option("--counts", help="Count tags and activities, in place of events.")
    ] = False,
    by_hour: Annotated[bool, typer.Option("--by-hour", help="Count each hour apart.")] = False,
    wearer: Wearer = None,
    as_json: Json = False,
    data_dir: DataDir = None,
) -> None:
    """Show a day as events, in Markdown. Days follow the wearer's own clock."""
    from lifelog.v1.diary_pb2 import CountTagsRequest, GetDayRequest
    from lifelog.v1.diary_pb2_grpc import DiaryServiceStub

    first, last = parse_day(day), parse_day(until or day)
    if last < first:
        raise typer.BadParameter("--until is before DATE")
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    with connect(data_dir, wearer, Needs.LOG) as server:
        service = DiaryServiceStub(server.channel)
        if not (counts or by_hour):
            for each in days:
                events = service.GetDay(GetDayRequest(date=each.isoformat())).events
                _print_day(each, list(events), as_json=as_json)
            return
        if not as_json:
            print_line("| When | Entries | Unusable | Tags | Activities |")
            print_line("|---|--:|--:|---|---|")
        for start in range(0, len(days), _DAYS_A_CALL):
            some = [each.isoformat() for each in days[start : start + _DAYS_A_CALL]]
            request = CountTagsRequest(first_date=some[0], last_date=some[-1], by_hour=by_hour)
            for bucket in service.CountTags(request).buckets:
                _print_bucket(bucket, as_json=as_json)


def _print_day(day: date, events: list[Event], *, as_json: bool) -> None:
    if as_json:
        for event in events:
            start, end = _times(event)
            print_json(
                {
                    "start_time": start,
                    "end_time": end,
                    "summary": event.summary,
                    "entry_ids": list(event.entry_ids),
                    "summary_entry_id": event.summary_entry_id,
                    "kept_entry_ids": list(event.kept_entry_ids),
                    "tags": list(event.tags),
                }
            )
        return
    print_line(f"# {day:%A} {day.day} {day:%B %Y}")
    print_line()
    travelled = len({time.utcoffset() for event in events for time in _times(event)}) > 1
    clock = "%H:%M (UTC%z)" if travelled else "%H:%M"
    for event in events:
        span = " to ".join(dict.fromkeys(time.strftime(clock) for time in _times(event)))
        notes = [counted(len(event.entry_ids), "photo")]
        if event.kept_entry_ids:
            notes[0] += f", {len(event.kept_entry_ids):,} kept"
        if event.tags:
            notes.append(_text(", ".join(event.tags)))
        print_line(f"- **{span}** {_text(event.summary)} ({'; '.join(notes)})")
    if not events:
        print_line("No entries.")
    print_line()


def _print_bucket(bucket: TagBucket, *, as_json: bool) -> None:
    hour = bucket.hour if bucket.HasField("hour") else None
    if as_json:
        print_json(
            {
                "date": bucket.date,
                "hour": hour,
                "entries": bucket.entry_count,
                "unusable": bucket.unusable_count,
                "tags": {tag.name: tag.count for tag in bucket.tags},
                "activities": {word.name: word.count for word in bucket.activities},
            }
        )
        return
    when = bucket.date if hour is None else f"{bucket.date} {hour:02}:00"
    tags, activities = _few(bucket.tags[:_NAMES_SHOWN]), _few(bucket.activities[:_NAMES_SHOWN])
    print_line(
        f"| {when} | {bucket.entry_count} | {bucket.unusable_count} | {tags} | {activities} |"
    )


def _few(counts: Iterable[TagCount]) -> str:
    return ", ".join(f"{_text(each.name)} {each.count}" for each in counts)


def _times(event: Event) -> tuple[datetime, datetime]:
    return (
        event.start_time.ToDatetime(timezone(timedelta(seconds=event.start_utc_offset_seconds))),
        event.end_time.ToDatetime(timezone(timedelta(seconds=event.end_utc_offset_seconds))),
    )


def _text(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", words)
