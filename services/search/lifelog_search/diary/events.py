"""Splits a run of entries into events.

Neighbouring stretches are joined, cheapest first, by Ward's criterion on the photos' vectors. The
limit is absolute, not relative to the day, so a day in one place is one event.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Entry


@dataclass(frozen=True)
class Tuning:
    limit: float = 1.5
    """The greatest cost of a join."""
    evidence: int = 25
    """Frames of one stretch repeat each other, so past this many they count for no more."""
    pause: timedelta = timedelta(minutes=5)
    """A join across a gap costs once more for each `pause` in it."""
    longest_gap: timedelta = timedelta(hours=1)
    unknown_distance: float = 0.25
    """Between stretches that cannot be compared: unusable frames, or another model's vectors."""


TUNING = Tuning()


@dataclass
class _Stretch:
    first: int
    last: int
    sums: dict[str, tuple[NDArray[np.float32], int]] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.last - self.first + 1

    @property
    def usable_share(self) -> float:
        return sum(count for _, count in self.sums.values()) / len(self)

    def absorb(self, later: "_Stretch") -> None:
        self.last = later.last
        for space, (total, count) in later.sums.items():
            mine = self.sums.get(space)
            self.sums[space] = (mine[0] + total, mine[1] + count) if mine else (total, count)


def split_events(entries: Sequence[Entry], tuning: Tuning = TUNING) -> list[range]:
    """The positions in each event, for entries in order of capture."""
    starting = {place: _stretch(place, entry) for place, entry in enumerate(entries)}
    ending = dict(starting)
    joins: list[tuple[float, int, int, int]] = []

    def offer(left: _Stretch | None, right: _Stretch | None) -> None:
        if left is None or right is None:
            return
        gap = entries[right.first].capture_time - entries[left.last].capture_time
        cost = _cost(left, right, tuning) * (1 + gap // tuning.pause)
        if gap <= tuning.longest_gap and cost <= tuning.limit:
            heapq.heappush(joins, (cost, left.first, right.first, right.last))

    for place in range(len(entries) - 1):
        offer(starting[place], starting[place + 1])
    while joins:
        _, first, middle, last = heapq.heappop(joins)
        left, right = starting.get(first), starting.get(middle)
        if left is None or right is None or left.last + 1 != middle or right.last != last:
            continue
        del starting[middle], ending[left.last]
        left.absorb(right)
        ending[last] = left
        offer(ending.get(first - 1), left)
        offer(left, starting.get(last + 1))
    return [range(stretch.first, stretch.last + 1) for stretch in starting.values()]


def _stretch(place: int, entry: Entry) -> _Stretch:
    if entry.description is None:
        return _Stretch(place, place)
    vector = entry.description.vector
    return _Stretch(place, place, {vector.space: (vector.values, 1)})


def _cost(left: _Stretch, right: _Stretch, tuning: Tuning) -> float:
    def weight(one: int, other: int) -> float:
        return 1 / (1 / min(one, tuning.evidence) + 1 / min(other, tuning.evidence))

    unknown = tuning.unknown_distance * weight(len(left), len(right))
    darkness = unknown * (left.usable_share - right.usable_share) ** 2
    if not (shared := left.sums.keys() & right.sums.keys()):
        return unknown if left.sums and right.sums else darkness
    space = max(sorted(shared), key=lambda name: min(left.sums[name][1], right.sums[name][1]))
    (left_total, left_count), (right_total, right_count) = left.sums[space], right.sums[space]
    difference = left_total / left_count - right_total / right_count
    return darkness + float(difference @ difference) * weight(left_count, right_count)
