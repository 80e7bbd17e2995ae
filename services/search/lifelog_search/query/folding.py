"""Folds neighbouring matches into one hit, so that a day at a desk does not fill every page."""

import asyncio
from bisect import bisect, insort
from dataclasses import dataclass
from datetime import timedelta
from math import inf

from lifelog_search.index.contract import SCAN_PAGE, Index
from lifelog_search.index.filters import Filter
from lifelog_search.index.stored import Position, StoredEntry
from lifelog_search.query.ranking import Ranking

GAP = timedelta(minutes=10)
REACH = timedelta(hours=12)  # either side of the hit


@dataclass
class Folding:
    index: Index
    wearer: str
    ranking: Ranking
    where: Filter
    shown: list[tuple[int, int]]
    """The first and last second of each run so far, in order."""

    def has_shown(self, stored: StoredEntry) -> bool:
        second = _second(stored.position)
        place = bisect(self.shown, (second, inf))
        return place > 0 and second <= self.shown[place - 1][1]

    async def run(self, hit: StoredEntry) -> tuple[Position, ...]:
        """The hit and its matching neighbours, in order of capture."""
        before, after = await asyncio.gather(
            self._neighbours(hit, earlier=True), self._neighbours(hit, earlier=False)
        )
        run = (*reversed(before), hit.position, *after)
        insort(self.shown, (_second(run[0]), _second(run[-1])))
        return run

    async def _neighbours(self, hit: StoredEntry, *, earlier: bool) -> list[Position]:
        found: list[Position] = []
        after = edge = hit.position
        # Most runs are short: look ahead by only half the run's length.
        while True:
            length = abs(edge.capture_time - hit.entry.capture_time)
            reach = min(1.5 * length + GAP, REACH)
            time = hit.entry.capture_time
            near = Filter(start=time - reach, end=time + reach + timedelta.resolution)
            page = await self.index.page(
                self.wearer, self.where & near, after, SCAN_PAGE, newest_first=earlier
            )
            for stored in page:
                gap = abs(stored.entry.capture_time - edge.capture_time)
                if gap > GAP or self.has_shown(stored):
                    return found
                if self.ranking.score(stored) is not None:
                    edge = stored.position
                    found.append(edge)
            if len(page) < SCAN_PAGE and min(abs(edge.capture_time - time) + GAP, REACH) <= reach:
                return found
            after = page[-1].position


def _second(position: Position) -> int:
    return int(position.capture_time.timestamp())
