"""What the client takes and gives. `search.proto` describes each field."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, time

from lifelog.domain import Caption, Tag, TimeSource, Unusable


@dataclass(frozen=True)
class Filter:
    """An entry must pass every part. Ranges include their start and exclude their end."""

    start: date | None = None
    """An aware datetime is an instant. A date or a naive one is read on the wearer's clock."""
    end: date | None = None
    weekdays: Collection[int] = ()  # Monday is 0
    time_of_day: tuple[time, time] | None = None
    devices: Collection[str] = ()
    tags: Collection[str] = ()
    kept: bool | None = None


@dataclass(frozen=True)
class KeptBy:
    rule_id: str
    text: str
    reason: str


@dataclass(frozen=True)
class Entry:
    id: str
    name: str
    device: str
    capture_time: datetime  # with the wearer's offset
    time_source: TimeSource
    arrival_time: datetime
    caption: str | None  # None for an unusable frame
    corrected: bool
    model_caption: Caption | None
    tags: tuple[Tag, ...]
    unusable: Unusable | None
    has_photo: bool
    kept: bool
    starred: bool
    kept_by: KeptBy | None
    expire_time: datetime | None  # while the photo is held but not kept


@dataclass(frozen=True)
class Fold:
    start_time: datetime
    end_time: datetime
    entry_ids: tuple[str, ...]


@dataclass(frozen=True)
class Hit:
    entry: Entry
    score: float
    highlights: tuple[slice, ...]  # of the caption
    matched_tags: tuple[str, ...]
    fold: Fold | None


@dataclass(frozen=True)
class Reading:
    text: str
    time_phrase: str
    time_summary: str


@dataclass(frozen=True)
class Page:
    hits: tuple[Hit, ...]
    next_page_token: str  # empty on the last page
    reading: Reading | None = None
    words_only: bool = False


@dataclass(frozen=True)
class Photo:
    data: bytes
    media_type: str


@dataclass(frozen=True)
class Changes:
    entries: tuple[Entry, ...]
    deleted_ids: tuple[str, ...]
    cursor: str
    caught_up: bool
