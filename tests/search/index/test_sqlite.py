import asyncio
import random
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import pytest
from support.entries import make_entry, numbers

from lifelog.errors import LifelogError, UnavailableError
from lifelog_search.index.filters import Filter
from lifelog_search.index.probe import Probe, code_of
from lifelog_search.index.records import packed_vector
from lifelog_search.index.sqlite import writes
from lifelog_search.index.sqlite.columns import Columns
from lifelog_search.index.sqlite.database import Database
from lifelog_search.index.sqlite.index import SqliteIndex
from lifelog_search.retention.state import PhotoState


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


async def test_a_purge_leaves_no_trace_of_deleted_entries_in_the_files(sqlite_index, tmp_path):
    rng = random.Random(0)
    entries = {
        n: make_entry(n, f"a q{n:04}z", wearer=rng.choice("ab"), state=PhotoState.HELD)
        for n in range(600)
    }
    await sqlite_index.create(list(entries.values()))
    for wearer in "ab":
        # Rows that grow and shrink are moved about, which is what leaves stale copies.
        await asyncio.gather(
            *[
                sqlite_index.update(replace(stored, corrected_caption=f"{stored.caption} " * 3))
                async for stored in sqlite_index.scan(wearer, Filter())
            ]
        )
    for _ in range(3):
        doomed = [entries.pop(n) for n in rng.sample(sorted(entries), 150)]
        for stored in doomed:
            await sqlite_index.delete(stored.entry.wearer, [stored.entry.id])
        await sqlite_index.purge()
        disk = on_disk(tmp_path)
        assert next(iter(entries.values())).caption.encode() in disk
        for stored in doomed:
            assert stored.caption[-5:].encode() not in disk
            assert packed_vector(stored.entry)[:32] not in disk
            assert code_of(stored.entry.description.vector)[:32] not in disk


async def test_a_reopened_index_has_its_entries(tmp_path):
    index = await SqliteIndex.open(tmp_path / "index.db")
    await index.create([make_entry(1, "a dog")])
    await index.close()
    index = await SqliteIndex.open(tmp_path / "index.db")
    found = await index.shortlist("me", Probe(("dog",)), Filter(), None, 5)
    await index.close()
    assert numbers(candidate.stored for candidate in found) == [1]
    assert (tmp_path / "index.db").stat().st_mode & 0o077 == 0


async def test_wearers_pushed_out_of_the_cache_are_still_found(tmp_path):
    index = await SqliteIndex.open(tmp_path / "index.db", cache_bytes=1)
    await index.create([make_entry(n, wearer=str(n % 3)) for n in range(9)])
    searches = (index.shortlist(w, Probe(("wall",)), Filter(), None, 5) for w in "012" * 4)
    found = [numbers(one.stored for one in each) for each in await asyncio.gather(*searches)]
    await index.close()
    assert found == [[6, 3, 0], [7, 4, 1], [8, 5, 2]] * 4


@pytest.mark.parametrize("callers_leave", [False, True])
async def test_a_slow_first_search_stalls_no_other_wearer(sqlite_index, monkeypatch, callers_leave):
    await sqlite_index.create([make_entry(1), make_entry(2, wearer="other")])
    loaded, catch_up = threading.Event(), Columns.catch_up

    def slowly(columns, db):
        if columns._wearer == "me":
            loaded.wait(10)
        catch_up(columns, db)

    def search(wearer):
        return sqlite_index.shortlist(wearer, Probe(("wall",)), Filter(), None, 5)

    monkeypatch.setattr(Columns, "catch_up", slowly)
    mine = []
    for _ in range(12):
        mine.append(asyncio.create_task(search("me")))
        await asyncio.sleep(0.01)
        if callers_leave:
            mine.pop().cancel()
    try:
        assert await asyncio.wait_for(search("other"), 5)
    finally:
        loaded.set()
    assert all(await asyncio.gather(*mine, search("me")))


async def test_a_first_entry_that_lands_during_a_read_of_the_feed_is_sent_once(tmp_path):
    database = await Database.open(tmp_path / "index.db")
    index, read = SqliteIndex(database, 1 << 20), database.read

    class Interrupted(sqlite3.Connection):
        def execute(self, sql, values):
            if "FROM entries" in sql:
                with closing(sqlite3.connect(tmp_path / "index.db")) as writer, writer:
                    writes.create(writer, make_entry(1))
            return super().execute(sql, values)

    with closing(Interrupted(tmp_path / "index.db", check_same_thread=False)) as db:
        database.read = lambda job: read(lambda _: job(db))
        first = await index.changes("me", "", 10)
        await index.create([make_entry(1)])
        rest = await index.changes("me", first[-1].cursor if first else "", 10)
    await index.close()
    assert numbers(change.stored for change in first + rest) == [1]


async def test_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "index.db")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(LifelogError, match="format 2"):
        await SqliteIndex.open(tmp_path / "index.db")


async def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "index.db").write_text("not a database " * 100)
    with pytest.raises(LifelogError, match=r"index\.db cannot be used"):
        await SqliteIndex.open(tmp_path / "index.db")


async def test_a_full_disk_fails_only_the_write_that_does_not_fit(tmp_path):
    database = await Database.open(tmp_path / "index.db")
    await database.alone(lambda db: db.execute("PRAGMA max_page_count = 30").fetchall())

    def note(key, size):
        sql = "INSERT INTO notes (wearer, key, body) VALUES ('me', ?, ?)"
        return database.write(lambda db: db.execute(sql, (key, "x" * size)).rowcount)

    first, big, last = await asyncio.gather(
        note("a", 1), note("b", 1 << 20), note("c", 1), return_exceptions=True
    )
    keys = await database.read(lambda db: db.execute("SELECT key FROM notes").fetchall())
    await database.close()
    assert isinstance(big, UnavailableError)
    assert (first, last, keys) == (1, 1, [("a",), ("c",)])
