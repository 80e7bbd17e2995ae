"""Drops pixels whose time is up, and finishes what crashes left. Any replica may run it."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import structlog
from prometheus_client import Counter, Gauge

from lifelog_search.batches import batched
from lifelog_search.index.contract import Index
from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.chores import NO_WEARER, SETTLE, Chore, Chores
from lifelog_search.retention.forgetting import Forgetter
from lifelog_search.retention.keeper import Keeper
from lifelog_search.retention.ledger import Ledger
from lifelog_search.retention.photo_store import PHOTOS, Listed, PhotoStore, photo_owner
from lifelog_search.retention.state import PhotoState

SWEEP_INTERVAL = timedelta(days=1)
_LAST_SWEEP = "last-sweep"

_EXPIRED = Counter("lifelog_photos_expired", "Photos dropped at the end of their grace period.")
_STRAYS = Counter(
    "lifelog_stray_photos_deleted", "Photos deleted because no entry pointed at them."
)
_SUCCESS = Gauge(
    "lifelog_expiry_last_success_timestamp_seconds", "When expiry last left nothing overdue."
)

log = structlog.get_logger()


@dataclass(frozen=True)
class Expiry:
    index: Index
    photos: PhotoStore
    ledger: Ledger
    keeper: Keeper
    forgetter: Forgetter
    chores: Chores
    now: Callable[[], datetime]
    interval_seconds: float

    async def run(self) -> None:
        while True:
            await self.run_once()
            await asyncio.sleep(self.interval_seconds)

    async def run_once(self) -> None:
        """What fails is logged and left for the next pass. It holds up nothing else."""
        steps = (self._finish_chores, self._expire_due, self._sweep)
        if all([await _attempt(step()) for step in steps]):
            _SUCCESS.set(self.now().timestamp())

    async def _finish_chores(self) -> bool:
        due = await self.chores.due()
        return all([await _attempt(self._finish(*booking)) for booking in due])

    async def _finish(self, key: str, chore: Chore, repeat: bool) -> bool:
        if chore.period is None and not chore.ids:
            await self.keeper.release(chore.wearer)
        else:
            await self.forgetter.carry_out(chore, resumed=repeat)
        await self.chores.done(key, chore, repeat=repeat)
        return True

    async def _expire_due(self) -> bool:
        complete = True
        async for batch in batched(self.index.due(self.now())):
            by_wearer = defaultdict(list)
            for stored in batch:
                by_wearer[stored.entry.wearer].append(stored)
            attempts = (_attempt(self._expire(*group)) for group in by_wearer.items())
            complete &= all(await asyncio.gather(*attempts))
        return complete

    async def _expire(self, wearer: str, due: Sequence[StoredEntry]) -> bool:
        # The rules are read after the entries. So a rule that these miss has yet to review them,
        # and if it does so first, it changes their versions and our claims fail.
        rules = await self.ledger.rules(wearer)
        wanted, claims = [], []
        for stored in due:
            if (await self.keeper.judge(stored, rules)).retention.kept:
                wanted.append(stored)
            elif stored.retention.state is PhotoState.HELD:
                retention = replace(stored.retention, state=PhotoState.EXPIRING)
                claims.append(replace(stored, retention=retention))
        if wanted:
            await self.keeper.settle(wearer, wanted)
        await asyncio.gather(*map(self.index.update, claims))

        current = await self.index.get(wearer, [stored.entry.id for stored in due])
        claimed = [s for s in current.values() if s.retention.state is PhotoState.EXPIRING]
        await self.photos.delete([key for s in claimed if (key := s.retention.photo_key)])
        gone = (
            replace(s, retention=replace(s.retention, state=PhotoState.GONE, photo_key=None))
            for s in claimed
        )
        _EXPIRED.inc(sum(await asyncio.gather(*map(self.index.update, gone))))
        return True

    async def _sweep(self) -> bool:
        """Delete the photos that a crash left without an entry."""
        now = self.now()
        last = (await self.index.notes.get(NO_WEARER, [_LAST_SWEEP])).get(_LAST_SWEEP)
        if last is None or abs(now - datetime.fromisoformat(last.body)) >= SWEEP_INTERVAL:
            async for files in self.photos.walk(PHOTOS):
                # Six times over, because the store's clock is not ours.
                strays = await self._strays([f for f in files if f.write_time < now - 6 * SETTLE])
                await self.photos.delete(strays)
                _STRAYS.inc(len(strays))
            await self.index.notes.put(NO_WEARER, {_LAST_SWEEP: now.isoformat()})
        return True

    async def _strays(self, files: Sequence[Listed]) -> list[str]:
        by_wearer: dict[str, dict[str, str]] = defaultdict(dict)
        for file in files:
            if owner := photo_owner(file.key):
                by_wearer[owner[0]][file.key] = owner[1]
        strays: list[str] = []
        for wearer, ids in by_wearer.items():
            entries = await self.index.get(wearer, set(ids.values()))
            strays += ids.keys() - {stored.retention.photo_key for stored in entries.values()}
        return strays


async def _attempt(step: Awaitable[bool]) -> bool:
    try:
        return await step
    except Exception:
        log.exception("expiry step failed")
        return False
