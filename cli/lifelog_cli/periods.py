"""Dates and stretches of time, as commands take them."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lifelog.v1.retention_pb2 import Period

_TIME = "2026-03-10 or 2026-03-10T09:30 on the wearer's clock, or with an offset"

Day = Annotated[
    str | None, typer.Option(metavar="DATE", help="One day: a date, today or yesterday.")
]
Since = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help=f"From this time: {_TIME}.")
]
Before = Annotated[str | None, typer.Option(metavar="TIME", help="Up to, and not including, this.")]


def parse_day(text: str) -> date:
    days_ago = {"today": 0, "yesterday": 1}.get(text.strip().lower())
    if days_ago is not None:
        return datetime.now().astimezone().date() - timedelta(days=days_ago)
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        day = None
    if day is None or day == date.max:
        raise typer.BadParameter(f"{text!r} is not a date such as 2026-03-10, today or yesterday")
    return day


def period(day: str | None, since: str | None, before: str | None) -> Period | None:
    from lifelog.v1.retention_pb2 import Period

    # An unset shell variable must not turn a bounded period into an open one.
    if "" in (since, before):
        raise typer.BadParameter("--from and --before cannot be empty")
    if day is None:
        return Period(start=since or "", end=before or "") if since or before else None
    if since or before:
        raise typer.BadParameter("give --day, or --from and --before, and not both")
    first = parse_day(day)
    return Period(start=first.isoformat(), end=(first + timedelta(days=1)).isoformat())
