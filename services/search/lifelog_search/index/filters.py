"""Which of a wearer's entries a call is about."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from operator import and_
from typing import TypeVar

from lifelog_search.retention.state import PhotoState

T = TypeVar("T")


@dataclass(frozen=True)
class Filter:
    """An entry must pass every part. Ranges include their start and exclude their end."""

    start: datetime | None = None
    end: datetime | None = None

    # These four read the wearer's own clock at the moment of capture, so they follow travel.
    local_start: datetime | None = None  # naive
    local_end: datetime | None = None
    weekdays: frozenset[int] | None = None  # Monday is 0
    minutes: tuple[tuple[int, int], ...] = ()  # of the day; (1260, 300) runs through midnight

    devices: frozenset[str] | None = None
    states: frozenset[PhotoState] | None = None
    tags: frozenset[str] = frozenset()  # all of them, each among the entry's sure tags

    def __and__(self, other: "Filter") -> "Filter":
        return Filter(
            start=_both(max, self.start, other.start),
            end=_both(min, self.end, other.end),
            local_start=_both(max, self.local_start, other.local_start),
            local_end=_both(min, self.local_end, other.local_end),
            weekdays=_both(and_, self.weekdays, other.weekdays),
            minutes=self.minutes + other.minutes,
            devices=_both(and_, self.devices, other.devices),
            states=_both(and_, self.states, other.states),
            tags=self.tags | other.tags,
        )


def _both(narrower: Callable[[T, T], T], one: T | None, other: T | None) -> T | None:
    if one is None or other is None:
        return other if one is None else one
    return narrower(one, other)
