"""Which of a wearer's entries a call is about."""

from dataclasses import dataclass
from datetime import datetime

from lifelog_search.retention.state import PhotoState


@dataclass(frozen=True)
class Filter:
    """An entry must pass every part. Ranges include their start and exclude their end."""

    start: datetime | None = None
    end: datetime | None = None

    # These four read the wearer's own clock at the moment of capture, so they follow travel.
    local_start: datetime | None = None  # naive
    local_end: datetime | None = None
    weekdays: frozenset[int] | None = None  # Monday is 0
    minutes: tuple[int, int] | None = None  # of the day; (1260, 300) runs through midnight

    devices: frozenset[str] | None = None
    states: frozenset[PhotoState] | None = None
    tags: frozenset[str] = frozenset()  # all of them, each among the entry's sure tags
