"""What every index offers. `tests/search/index` holds each of them to it."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from lifelog_search.index.filters import Filter
from lifelog_search.index.probe import Candidate, Probe, Rank
from lifelog_search.index.stored import Change, Note, Position, StoredEntry

SCAN_PAGE = 500
MAX_BATCH = 256  # calls that share one trip to storage
MAX_WAITING = 10_000
FOREIGN_CURSOR = "the cursor is not from this log: sync again without one"


class Notes(Protocol):
    """Small texts by wearer and key, such as keep rules. They never expire."""

    async def get(self, wearer: str, keys: Collection[str]) -> dict[str, Note]:
        """Those that exist, as of now."""

    async def put(self, wearer: str, bodies: Mapping[str, str]) -> None: ...

    async def swap(self, wearer: str, key: str, body: str, version: str | None) -> bool:
        """Write if the note is still at `version`; for None, if there is no such note."""

    def scan(self, wearer: str, prefix: str) -> AsyncIterator[tuple[str, str]]:
        """Keys and bodies in key order, with every write that returned before it began."""

    async def delete(self, wearer: str, keys: Collection[str]) -> None: ...


class Index(Protocol):
    """A write is durable when it returns. Any call may raise UnavailableError.

    `get`, `scan` and `update` see every write that has returned, on any replica. The other reads
    may lag by a second or so, unless they follow `refresh`.
    """

    notes: Notes

    async def create(self, entries: Sequence[StoredEntry]) -> list[bool]:
        """Insert those whose ids are new, and say which. Concurrent calls share a commit."""

    async def get(self, wearer: str, ids: Collection[str]) -> dict[str, StoredEntry]:
        """Those that exist."""

    async def update(self, stored: StoredEntry) -> bool:
        """Write the retention and caption, unless the entry changed or went since it was read."""

    async def delete(self, wearer: str, ids: Collection[str]) -> None:
        """Remove entries. The change feed keeps their ids, and nothing else."""

    async def purge(self) -> None:
        """Put what was deleted beyond any read, and have it wiped from disk.

        This can be slow: call it once, after many deletes.
        """

    async def page(
        self, wearer: str, where: Filter, after: Position | None, limit: int, *, newest_first: bool
    ) -> list[StoredEntry]:
        """Entries in capture order, starting beyond `after`."""

    async def shortlist(
        self, wearer: str, probe: Probe, where: Filter, after: Rank | None, limit: int
    ) -> list[Candidate]:
        """The entries that the probe reaches, by falling rank, starting below `after`."""

    async def changes(self, wearer: str, cursor: str, limit: int) -> list[Change]:
        """What was created, updated or deleted since a change's cursor, or since "" for all."""

    async def latest_cursor(self, wearer: str) -> str:
        """A cursor from which `changes` gives only what is still to come."""

    def due(self, now: datetime) -> AsyncIterator[StoredEntry]:
        """Every wearer's entries that are expiring, or held past their `expire_time`."""

    async def refresh(self) -> None: ...

    async def maintain(self) -> None:
        """Whatever background work this index needs of a server."""

    async def close(self) -> None: ...

    async def scan(self, wearer: str, where: Filter) -> AsyncIterator[StoredEntry]:
        """All that pass, in capture order. Entries may be updated or deleted along the way."""
        await self.refresh()
        after = None
        while page := await self.page(wearer, where, after, SCAN_PAGE, newest_first=False):
            for stored in page:
                yield stored
            after = page[-1].position
