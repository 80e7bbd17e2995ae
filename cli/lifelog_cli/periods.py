"""Dates and stretches of time, as commands take them."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Annotated

import typer

_TIME = "yesterday, 2026-03-10 or 2026-03-10T09:30 on the wearer's clock, or with an offset"

Day = Annotated[
    str | None, typer.Option(metavar="DATE", help="One day: a date, today or yesterday.")
]
Since = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help=f"From this time: {_TIME}.")
]
Before = Annotated[str | None, typer.Option(metavar="TIME", help="Up to, and not including, this.")]


def parse_day(text: str) -> date:
    day = _moment(text)
    if day is None or isinstance(day, datetime) or day == date.max:
        raise typer.BadParameter(f"{text!r} is not a date such as 2026-03-10, today or yesterday")
    return day


def period(
    day: str | None, since: str | None, before: str | None
) -> tuple[date | None, date | None]:
    if day is None:
        return _bound(since), _bound(before)
    if since is not None or before is not None:
        raise typer.BadParameter("give --day, or --from and --before, and not both")
    first = parse_day(day)
    return first, first + timedelta(days=1)


def _bound(text: str | None) -> date | None:
    """An empty text is refused: an unset shell variable must not leave a period open."""
    if text is None:
        return None
    if bound := _moment(text):
        return bound
    raise typer.BadParameter(f"{text!r} is not a time such as {_TIME}")


def _moment(text: str) -> date | None:
    text = text.strip().upper()
    if (days_ago := {"TODAY": 0, "YESTERDAY": 1}.get(text)) is not None:
        return datetime.now().astimezone().date() - timedelta(days=days_ago)
    for kind in date, datetime:
        with suppress(ValueError):
            return kind.fromisoformat(text)
    return None
