"""Removes entries for good. The ledger hears of each before it goes, and bars its return."""

from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from lifelog.errors import InvalidInputError, NotFoundError
from lifelog_search.batches import BATCH, batched
from lifelog_search.index.contract import Index
from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.chores import Chore, Chores
from lifelog_search.retention.ledger import ForgottenPeriod, Ledger
from lifelog_search.retention.matchers import Matchers
from lifelog_search.retention.period import Period
from lifelog_search.retention.photo_store import PhotoStore, photo_folder, photo_owner

MAX_IDS = 1000
MAX_PERIODS = 5000  # each arriving photo is checked against them all
SAMPLE = 10


@dataclass
class Toll:
    """What a forget removes."""

    sample: list[StoredEntry]
    entries: int = 0
    photos: int = 0
    kept: int = 0
    rules: int = 0

    def add(self, stored: StoredEntry) -> None:
        self.entries += 1
        self.photos += stored.retention.has_photo
        self.kept += stored.retention.kept
        if len(self.sample) < SAMPLE:
            self.sample.append(stored)


@dataclass(frozen=True)
class Forgetter:
    index: Index
    photos: PhotoStore
    ledger: Ledger
    matchers: Matchers
    chores: Chores
    now: Callable[[], datetime]

    async def forget_entries(self, wearer: str, ids: Collection[str], *, force: bool) -> Toll:
        if not 0 < len(ids) <= MAX_IDS:
            raise InvalidInputError(f"name from 1 to {MAX_IDS} entries")
        present = await self.index.get(wearer, ids)
        gone = (await self.ledger.read(wearer, ids)).forgotten_ids
        if unknown := [id_ for id_ in ids if id_ not in present and id_ not in gone]:
            raise NotFoundError(f"no entry {unknown[0][:40]!r}; nothing was forgotten")
        return await self.forget(Chore(wearer=wearer, ids=tuple(ids)), force=force)

    async def forget_period(self, wearer: str, period: Period, *, force: bool) -> Toll:
        """A period with no bounds is everything, keep rules included."""
        span = ForgottenPeriod(start=period.start, end=period.end, forget_time=self.now())
        return await self.forget(Chore(wearer=wearer, period=span), force=force)

    async def forget(self, chore: Chore, *, force: bool) -> Toll:
        bounded = chore.period and (chore.period.start or chore.period.end)
        if bounded and len((await self.ledger.read(chore.wearer)).policy.periods) >= MAX_PERIODS:
            raise InvalidInputError(f"{MAX_PERIODS} periods are forgotten already: name entries")
        if force:
            async with self.chores.doing(chore):
                return await self.carry_out(chore)
        toll = await self._start_toll(chore)
        async for stored in self._doomed(chore):
            toll.add(stored)
        return toll

    async def carry_out(self, chore: Chore, *, resumed: bool = False) -> Toll:
        """Safe to repeat, from any point."""
        wearer, toll = chore.wearer, await self._start_toll(chore)
        if period := chore.period:
            policy = await self.ledger.change(wearer, lambda policy: policy.with_period(period))
            await self.matchers.discard_others(wearer, policy.rules)
        ids = []  # in order of capture, so that each commit touches few pages
        async for batch in batched(self._doomed(chore)):
            await self.ledger.forget(wearer, [(s.entry.id, s.entry.sha256) for s in batch])
            for stored in batch:
                ids.append(stored.entry.id)
                toll.add(stored)
        await self.erase(wearer, ids)
        if toll.entries or toll.rules or resumed:
            await self.index.purge()
        return toll

    async def erase(self, wearer: str, ids: Collection[str]) -> None:
        """Pixels go first, so that until they have, there is an entry by which to find them."""
        owners = {(wearer, id_) for id_ in ids}
        # Listing finds the stray copies that a crash left, which no entry points at.
        for folder in {photo_folder(wearer, id_) for id_ in ids}:
            async for files in self.photos.walk(folder):
                await self.photos.delete([f.key for f in files if photo_owner(f.key) in owners])
        ordered = list(ids)
        for start in range(0, len(ordered), BATCH):
            await self.index.delete(wearer, ordered[start : start + BATCH])

    async def _start_toll(self, chore: Chore) -> Toll:
        rules = await self.ledger.rules(chore.wearer)
        return Toll([], rules=sum(map(chore.period.covers_rule, rules)) if chore.period else 0)

    async def _doomed(self, chore: Chore) -> AsyncIterator[StoredEntry]:
        if chore.period is None:
            for stored in (await self.index.get(chore.wearer, chore.ids)).values():
                yield stored
            return
        async for stored in self.index.scan(chore.wearer, chore.period.filter()):
            if chore.period.covers(stored.entry):
                yield stored
