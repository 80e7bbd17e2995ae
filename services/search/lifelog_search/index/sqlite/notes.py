"""Notes as one table."""

import json
from collections.abc import AsyncIterator, Collection, Mapping
from typing import Any

from lifelog_search.index.contract import SCAN_PAGE
from lifelog_search.index.sqlite.database import Database
from lifelog_search.index.stored import Note

_THOSE = "wearer = ? AND key IN (SELECT value FROM json_each(?))"


class SqliteNotes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, wearer: str, keys: Collection[str]) -> dict[str, Note]:
        sql, listed = f"SELECT key, body, version FROM notes WHERE {_THOSE}", json.dumps(list(keys))
        rows = await self._database.look_up(lambda db: db.execute(sql, (wearer, listed)).fetchall())
        return {key: Note(body, version) for key, body, version in rows}

    async def put(self, wearer: str, bodies: Mapping[str, str]) -> None:
        await self._write(
            "REPLACE INTO notes (wearer, key, body) VALUES (?, ?, ?)",
            *((wearer, key, body) for key, body in bodies.items()),
        )

    async def swap(self, wearer: str, key: str, body: str, version: str | None) -> bool:
        if version is None:
            return await self._write(
                "INSERT OR IGNORE INTO notes (wearer, key, body) VALUES (?, ?, ?)",
                (wearer, key, body),
            )
        return await self._write(
            "UPDATE notes SET body = ?, version = hex(randomblob(8))"
            " WHERE wearer = ? AND key = ? AND version = ?",
            (body, wearer, key, version),
        )

    async def scan(self, wearer: str, prefix: str) -> AsyncIterator[tuple[str, str]]:
        first, end = prefix, prefix + "\U0010ffff"
        while rows := await self._read(
            "SELECT key, body FROM notes WHERE wearer = ? AND key >= ? AND key < ?"
            f" ORDER BY key LIMIT {SCAN_PAGE}",
            *(wearer, first, end),
        ):
            for key, body in rows:
                yield key, body
            first = rows[-1][0] + "\x01"

    async def delete(self, wearer: str, keys: Collection[str]) -> None:
        await self._write(f"DELETE FROM notes WHERE {_THOSE}", (wearer, json.dumps(list(keys))))

    async def _read(self, sql: str, *values: str) -> list[Any]:
        return await self._database.read(lambda db: db.execute(sql, values).fetchall())

    async def _write(self, sql: str, *rows: tuple[str, ...]) -> bool:
        return await self._database.write(lambda db: db.executemany(sql, rows).rowcount > 0)
