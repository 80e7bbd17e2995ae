"""A page of hits, at the same cost however deep it lies.

The index orders entries by their rough score. That order is cut into windows, and each window is
put in its true order, so every match appears once and a token need only name its window.
"""

from dataclasses import dataclass, replace
from datetime import datetime

from lifelog_search.index.contract import Index
from lifelog_search.index.filters import Filter
from lifelog_search.index.probe import Candidate, Rank
from lifelog_search.index.stored import Position, StoredEntry
from lifelog_search.query.folding import Folding
from lifelog_search.query.ranking import Ranking
from lifelog_search.query.tokens import PageToken

WINDOW = 200
MAX_WINDOWS = 25  # for one page, which is then cut short
SCORE_DRIFT = 1e-4  # the most that rounding on another CPU is taken to move a score

Order = tuple[float, datetime, str]


@dataclass(frozen=True)
class Hit:
    stored: StoredEntry
    score: float
    run: tuple[Position, ...] = ()  # when folding, the matches that it stands for
    highlights: tuple[tuple[int, int], ...] = ()
    matched_tags: tuple[str, ...] = ()

    @property
    def order(self) -> Order:
        return self.score, *self.stored.position


@dataclass(frozen=True)
class Page:
    hits: list[Hit]
    next_token: PageToken | None


@dataclass(frozen=True)
class Results:
    index: Index
    wearer: str
    ranking: Ranking
    where: Filter

    async def page(self, token: PageToken, size: int, *, fold: bool) -> Page:
        hits: list[Hit] = []
        folding = Folding(self.index, self.wearer, self.ranking, self.where, list(token.shown))
        for _ in range(MAX_WINDOWS):
            window, more = await self._window(token)
            scores = [self.ranking.score(candidate.stored) for candidate in window]
            matches = [
                Hit(candidate.stored, score)
                for candidate, score in zip(window, scores, strict=True)
                if score is not None
            ]
            floor = window[-1].rank if window else token.floor
            last = _rescored(token.last, matches) if token.last else None
            for hit in sorted(matches, key=lambda hit: hit.order, reverse=True):
                if (last and hit.order >= last) or folding.has_shown(hit.stored):
                    continue
                if len(hits) == size:
                    return Page(hits, token.but(floor=floor, last=last, shown=folding.shown))
                hits.append(replace(hit, run=await folding.run(hit.stored)) if fold else hit)
                last = hit.order
            # Rough scores follow true ones closely, so once matches dry up there are no more.
            dry = bool(scores) and all(score is None for score in scores[len(scores) // 2 :])
            if dry or not more:
                return Page(hits, None)
            token = token.but(above=floor, floor=None, last=None, shown=folding.shown)
            if len(hits) == size:
                break
        return Page(hits, token)

    async def _window(self, token: PageToken) -> tuple[list[Candidate], bool]:
        """The token's window, and whether anything may lie below it."""
        found = await self._below(Rank(*token.above) if token.above else None)
        if token.floor is None:
            return found, len(found) == WINDOW
        # Entries may have come or gone since the last page, so go by the window's bounds.
        batch = found
        while len(batch) == WINDOW and found[-1].rank > token.floor:
            batch = await self._below(found[-1].rank)
            found = found + batch
        window = [candidate for candidate in found if candidate.rank >= token.floor]
        return window, len(batch) == WINDOW or len(window) < len(found)

    async def _below(self, rank: Rank | None) -> list[Candidate]:
        return await self.index.shortlist(self.wearer, self.ranking.probe, self.where, rank, WINDOW)


def _rescored(last: Order, matches: list[Hit]) -> Order:
    """The last hit's place by this page's scores, since replicas round the query differently.

    A larger move means a corrected caption, and to follow that would skip or repeat other hits.
    """
    for hit in matches:
        if hit.stored.entry.id == last[2] and abs(hit.score - last[0]) <= SCORE_DRIFT:
            return hit.order
    return last
