"""One SQLite file, used off the event loop: one writing thread, and a few that read."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from lifelog.batching import Batcher
from lifelog.errors import LifelogError, UnavailableError
from lifelog.runtimes.workers import Workers, one_by_one
from lifelog_search.index.contract import MAX_BATCH, MAX_WAITING

T = TypeVar("T")
Job = Callable[[sqlite3.Connection], T]

VERSION = 1
_READERS = 8
_PRAGMAS = """
    PRAGMA page_size = 16384;  -- smaller pages fit so few entries that a third is wasted
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;  -- the glasses delete a photo on our word
    PRAGMA secure_delete = ON;
    PRAGMA journal_size_limit = 33554432;
"""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = ThreadPoolExecutor(1, "index-writer")
        self._readers = ThreadPoolExecutor(_READERS, "index-reader")
        self._commits = Batcher[Job[Any], Any]("index writes", self._commit, MAX_BATCH, MAX_WAITING)
        self._lookups = Workers[Any](
            "index reads", one_by_one(self._run), MAX_BATCH, 1, MAX_WAITING
        )
        self._thread = threading.local()
        self._connections: list[sqlite3.Connection] = []

    @classmethod
    async def open(cls, path: Path) -> Self:
        await asyncio.to_thread(_create_private, path)
        database = cls(path)
        try:
            await database.alone(database._prepare)
        except BaseException:
            await database.close()
            raise
        return database

    async def read(self, job: Job[T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self._run, job))

    async def look_up(self, job: Job[T]) -> T:
        """A read by key. It is shorter than a trip to a thread, so those that wait share one."""
        return cast(T, await self._lookups(job))

    async def write(self, job: Job[T]) -> T:
        """Run the job in a transaction shared with those that wait beside it."""
        return cast(T, await self._commits.submit(job))

    async def alone(self, job: Job[T]) -> T:
        """Run the job between transactions, with no other writer."""
        return await asyncio.wrap_future(self._writer.submit(self._run, job))

    async def close(self) -> None:
        await self._commits.drain()
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        self._lookups.close()
        self._readers.shutdown()
        self._writer.shutdown()
        for connection in self._connections:
            connection.close()

    async def _commit(self, jobs: list[Job[Any]]) -> list[Any]:
        def together(connection: sqlite3.Connection) -> list[Any]:
            with transaction(connection, "IMMEDIATE"):
                return [job(connection) for job in jobs]

        try:
            return await self.alone(together)
        except Exception as error:
            if len(jobs) == 1:
                return [error]
            # A savepoint for each job would cost every commit: FTS5 writes a segment at each.
            return [(await self._commit([job]))[0] for job in jobs]

    def _run(self, job: Job[T]) -> T:
        try:
            if not hasattr(self._thread, "connection"):
                self._connect()
            return job(self._thread.connection)
        except sqlite3.OperationalError as error:  # a full disk, a failed write, a lock
            raise UnavailableError(f"the index failed: {error}") from error
        except sqlite3.DatabaseError as error:
            raise LifelogError(f"{self._path} cannot be used: {error}") from error

    def _connect(self) -> None:
        connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        self._connections.append(connection)
        connection.executescript(_PRAGMAS)
        self._thread.connection = connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise LifelogError(
                f"{self._path} has format {version} and this Lifelog reads up to {VERSION}: upgrade"
            )
        if version == 0:
            schema = Path(__file__).with_name("schema.sql").read_text()
            connection.executescript(f"BEGIN; {schema} PRAGMA user_version = {VERSION}; COMMIT;")


@contextmanager
def transaction(connection: sqlite3.Connection, mode: str = "DEFERRED") -> Iterator[None]:
    connection.execute(f"BEGIN {mode}")
    with connection:
        yield


def _create_private(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
