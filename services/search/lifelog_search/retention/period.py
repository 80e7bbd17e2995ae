"""A stretch of a wearer's life, by instants or by their own clock."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from lifelog.errors import InvalidInputError
from lifelog_search.index.filters import Filter

YEARS = range(1900, 3000)


class Period(BaseModel, frozen=True):
    """Includes its start and excludes its end. A naive bound reads the clock at each capture."""

    start: datetime | None = None
    end: datetime | None = None

    @classmethod
    def parse(cls, start: str, end: str) -> Self:
        period = cls(start=_bound(start), end=_bound(end))
        first, last = period.start, period.end
        if first and last and _like(first, last) >= _like(last, first):
            raise InvalidInputError("the period ends before it starts")
        return period

    def holds(self, moment: datetime) -> bool:
        return (self.start is None or self.start <= _like(moment, self.start)) and (
            self.end is None or _like(moment, self.end) < self.end
        )

    def filter(self) -> Filter:
        start, end = self.start, self.end
        return Filter(
            start=start if start and start.tzinfo else None,
            end=end if end and end.tzinfo else None,
            local_start=start if start and not start.tzinfo else None,
            local_end=end if end and not end.tzinfo else None,
        )


def _like(moment: datetime, bound: datetime) -> datetime:
    return moment if bound.tzinfo else moment.replace(tzinfo=None)


def _bound(text: str) -> datetime | None:
    if not text:
        return None
    try:
        bound = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        bound = None
    if bound is None or bound.year not in YEARS:
        raise InvalidInputError(
            f"{text[:40]!r} is not a time such as 2025-03-14, 2025-03-14T09:30 "
            "or 2025-03-14T09:30+01:00"
        )
    return bound
