"""The index contract on SQLite."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self
from weakref import WeakValueDictionary

from lifelog.errors import InvalidInputError, UnavailableError
from lifelog_search.index.contract import FOREIGN_CURSOR, SCAN_PAGE, Index
from lifelog_search.index.fields import Between, HasTerm, OneOf, conditions, microseconds
from lifelog_search.index.filters import Filter
from lifelog_search.index.probe import Candidate, Probe, Rank
from lifelog_search.index.records import stored_entry
from lifelog_search.index.sqlite import writes
from lifelog_search.index.sqlite.columns import ColumnCache
from lifelog_search.index.sqlite.database import Database, Job, transaction
from lifelog_search.index.sqlite.notes import SqliteNotes
from lifelog_search.index.stored import Change, Position, StoredEntry

_COLUMNS = "wearer, id, change, record, vector, status, row"
_SELECT = f"SELECT {_COLUMNS} FROM entries CROSS JOIN bodies USING (body)"
_AMONG = "IN (SELECT value FROM json_each(?))"
# An empty log has no feed to name yet, and an app would take "" for having no cursor.
_FIRST_CURSOR = "0"


class SqliteIndex(Index):
    def __init__(self, database: Database, cache_bytes: int) -> None:
        self._database = database
        self._cache = ColumnCache(cache_bytes)
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self.notes = SqliteNotes(database)

    @classmethod
    async def open(cls, path: Path, cache_bytes: int = 256 << 20) -> Self:
        return cls(await Database.open(path), cache_bytes)

    async def create(self, entries: Sequence[StoredEntry]) -> list[bool]:
        return await self._database.write(lambda db: [writes.create(db, one) for one in entries])

    async def get(self, wearer: str, ids: Collection[str]) -> dict[str, StoredEntry]:
        job = _selecting(f"wearer = ? AND id {_AMONG}", wearer, json.dumps(list(ids)))
        found = await self._database.look_up(job)
        return {stored.entry.id: stored for stored in found}

    async def update(self, stored: StoredEntry) -> bool:
        return await self._database.write(lambda db: writes.update(db, stored))

    async def delete(self, wearer: str, ids: Collection[str]) -> None:
        await self._database.write(lambda db: writes.delete(db, wearer, ids))

    async def purge(self) -> None:
        def wipe(db: Connection) -> None:
            # FTS5 only marks a term as deleted, until its segments are merged.
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
            # secure_delete misses the copies that a row leaves behind when it moves between pages.
            db.execute("VACUUM")
            busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if busy:
                raise UnavailableError("a long read kept the index's journal from being wiped")

        await self._database.alone(wipe)

    async def page(
        self, wearer: str, where: Filter, after: Position | None, limit: int, *, newest_first: bool
    ) -> list[StoredEntry]:
        beyond, order = ("<", "DESC") if newest_first else (">", "ASC")
        tests: list[str] = ["wearer = ?"]
        values: list[object] = [wearer]
        if after:
            tests.append(f"(capture_us, id) {beyond} (?, ?)")
            values += microseconds(after.capture_time), after.id
        for condition in conditions(where):
            match condition:
                case Between(field, start, end, inside):
                    # SQLite seeks to one bound only, and it may pick this one.
                    if after and field == "capture_us":
                        time = microseconds(after.capture_time)
                        start, end = (
                            (start, min(end, time + 1)) if newest_first else (max(start, time), end)
                        )
                    tests.append(f"{field} {'' if inside else 'NOT'} BETWEEN ? AND ?")
                    values += start, end - 1
                case OneOf(field, allowed):
                    tests.append(f"{field} {_AMONG}")
                    values.append(json.dumps(list(allowed)))
                case HasTerm(term):
                    tests.append("instr(' ' || terms || ' ', ?)")
                    values.append(f" {term} ")
        ordered = f"ORDER BY capture_us {order}, id {order} LIMIT ?"
        return await self._select(f"{' AND '.join(tests)} {ordered}", *values, limit)

    async def shortlist(
        self, wearer: str, probe: Probe, where: Filter, after: Rank | None, limit: int
    ) -> list[Candidate]:
        def job(db: Connection) -> list[Candidate]:
            with self._cache.held(wearer) as columns, transaction(db):
                columns.catch_up(db)
                best = columns.best(db, probe, conditions(where), after, limit)
                found = db.execute(f"{_SELECT} WHERE row {_AMONG}", (json.dumps(list(best)),))
                rows = {row[-1]: row for row in found}
            return [Candidate(rough, _stored(rows[row])) for row, rough in best.items()]

        # A wearer's searches share their columns. They queue here, not on everyone's few threads.
        turn = self._turns.setdefault(wearer, asyncio.Lock())
        await turn.acquire()
        reading = asyncio.create_task(self._database.read(job))
        # A thread runs on when its caller leaves, so the turn lasts as long as the read.
        reading.add_done_callback(lambda _: turn.release())
        return await asyncio.shield(reading)

    async def changes(self, wearer: str, cursor: str, limit: int) -> list[Change]:
        def job(db: Connection) -> list[Change]:
            found = db.execute("SELECT feed, changes FROM wearers WHERE wearer = ?", (wearer,))
            feed, latest = found.fetchone() or (None, 0)
            after = 0
            if cursor not in ("", _FIRST_CURSOR):
                match = re.fullmatch(rf"{feed}-([0-9]{{1,18}})", cursor)
                if not match or (after := int(match[1])) > latest:
                    raise InvalidInputError(FOREIGN_CURSOR)
            if feed is None:  # a first entry may commit before the next statement
                return []
            rows = db.execute(
                f"SELECT {_COLUMNS} FROM entries LEFT JOIN bodies USING (body)"
                " WHERE wearer = ? AND change > ? ORDER BY change LIMIT ?",
                (wearer, after, limit),
            )
            return [Change(f"{feed}-{r[2]}", r[1], _stored(r) if r[3] else None) for r in rows]

        return await self._database.read(job)

    async def latest_cursor(self, wearer: str) -> str:
        query = "SELECT feed || '-' || changes FROM wearers WHERE wearer = ?"
        row = await self._database.read(lambda db: db.execute(query, (wearer,)).fetchone())
        return row[0] if row else _FIRST_CURSOR

    async def due(self, now: datetime) -> AsyncIterator[StoredEntry]:
        for state, latest in ("expiring", 2**62), ("held", microseconds(now)):
            after = -(2**62), "", ""
            while page := await self._select(
                # The first test names the partial index; SQLite cannot infer it from the second.
                "state IN ('held', 'expiring') AND state = ?"
                " AND (expire_us, wearer, id) > (?, ?, ?) AND expire_us <= ?"
                " ORDER BY expire_us, wearer, id LIMIT ?",
                *(state, *after, latest, SCAN_PAGE),
            ):
                for stored in page:
                    yield stored
                last = page[-1]
                after = microseconds(last.retention.expire_time), last.entry.wearer, last.entry.id

    async def refresh(self) -> None:
        """Every read here already sees every write that has returned."""

    async def maintain(self) -> None:
        """SQLite merges and checkpoints as it writes."""

    async def close(self) -> None:
        await self._database.close()

    async def _select(self, where: str, *values: object) -> list[StoredEntry]:
        return await self._database.read(_selecting(where, *values))


def _selecting(where: str, *values: object) -> Job[list[StoredEntry]]:
    return lambda db: [_stored(row) for row in db.execute(f"{_SELECT} WHERE {where}", values)]


def _stored(row: Any) -> StoredEntry:
    wearer, entry_id, change, record, vector, status, _ = row
    return stored_entry(
        wearer, entry_id, json.loads(record), vector, json.loads(status), str(change)
    )
