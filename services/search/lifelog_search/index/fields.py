"""The fields that both indexes filter and rank on, and a filter as conditions on them."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lifelog_search.index.filters import Filter
from lifelog_search.index.probe import baseline_points, code_of
from lifelog_search.index.stored import WORDED_TAG, StoredEntry
from lifelog_search.query.words import terms_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_US = 86_400_000_000
_EARLIEST, _LATEST = -(2**62), 2**62


class Fields(NamedTuple):
    capture_us: int
    local_us: int
    weekday: int
    minute: int
    device: str
    state: str
    expire_us: int
    space: str | None
    baseline: int
    code: bytes | None
    terms: list[str]


def fields_of(stored: StoredEntry) -> Fields:
    entry, time = stored.entry, stored.entry.capture_time
    vector = entry.description.vector if entry.description else None
    terms = set(terms_of(stored.caption or ""))
    terms.update(*(terms_of(tag.name) for tag in stored.tags if tag.score >= WORDED_TAG))
    terms.update(tag_term(tag.name) for tag in stored.sure_tags)
    return Fields(
        capture_us=microseconds(time),
        local_us=_on_the_clock(time),
        weekday=time.weekday(),
        minute=time.hour * 60 + time.minute,
        device=entry.device,
        state=stored.retention.state.value,
        expire_us=microseconds(stored.retention.expire_time),
        space=vector.space if vector else None,
        baseline=baseline_points(vector) if vector else 0,
        code=code_of(vector) if vector else None,
        terms=sorted(terms),
    )


def tag_term(name: str) -> str:
    """A whole tag as one term, which no word of a query can spell."""
    return "#" + re.sub(r"\W", "_", name.strip().casefold())


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def _on_the_clock(time: datetime) -> int:
    return microseconds(time.replace(tzinfo=UTC))


class Between(NamedTuple):
    field: str
    start: int
    end: int  # excluded
    inside: bool = True


class OneOf(NamedTuple):
    field: str
    values: Collection[str] | Collection[int]


class HasTerm(NamedTuple):
    term: str


Condition = Between | OneOf | HasTerm


def conditions(where: Filter) -> Iterator[Condition]:
    start = microseconds(where.start) if where.start else _EARLIEST
    end = microseconds(where.end) if where.end else _LATEST
    local_start = _on_the_clock(where.local_start) if where.local_start else _EARLIEST
    local_end = _on_the_clock(where.local_end) if where.local_end else _LATEST
    if where.local_start or where.local_end:
        yield Between("local_us", local_start, local_end)
    if where.start or where.end or where.local_start or where.local_end:
        # No clock is a day from UTC, so a local range also narrows the order entries are kept in.
        yield Between(
            "capture_us", max(start, local_start - _DAY_US), min(end, local_end + _DAY_US)
        )
    for first, last in where.minutes:
        yield Between("minute", min(first, last), max(first, last), inside=first <= last)
    if where.weekdays is not None:
        yield OneOf("weekday", where.weekdays)
    if where.devices is not None:
        yield OneOf("device", where.devices)
    if where.states is not None:
        yield OneOf("state", [state.value for state in where.states])
    for tag in where.tags:
        yield HasTerm(tag_term(tag))
