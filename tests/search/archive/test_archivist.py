import json
from dataclasses import replace

import pytest
from support.entries import numbers
from support.logs import DownEncoder, Life, photo_entry, pixels_of

from lifelog.errors import InvalidInputError
from lifelog_search.archive.archivist import Kind, Record
from lifelog_search.index.sqlite.index import SqliteIndex
from lifelog_search.retention.intake import Outcome
from lifelog_search.retention.period import Period


@pytest.fixture
async def life(index, tmp_path):
    """0 is kept by a rule, 1 starred and corrected, 2 dark and held; 3 and 10 to 19 forgotten."""
    life = Life(index, tmp_path / "photos")
    await life.keeper.add("me", "my dog")
    await life.take(0, "a dog", tags={"dog": 0.87, "grass": 0.02})
    await life.keeper.star("me", (starred := await life.take(1)).id, starred=True)
    await index.update(replace(await life.stored(starred), corrected_caption="Café ☕"))
    await life.take(2, None)
    await life.forgetter.forget_entries("me", [(await life.take(3)).id], force=True)
    period = Period.parse("2026-03-10T12:10", "2026-03-10T12:20")
    await life.forgetter.forget_period("me", period, force=True)
    await life.take(4, wearer="other")
    return life


@pytest.fixture
async def fresh(tmp_path):
    index = await SqliteIndex.open(tmp_path / "fresh.db")
    yield Life(index, tmp_path / "fresh", encoder=DownEncoder())
    await index.close()


async def export(life, wearer="me"):
    return [record async for record in life.archivist.export(wearer, entries_only=False)]


async def restore(life, records, wearer="me", force=False):
    return await life.archivist.restore(wearer, records, force=force)


async def test_whole_log_survives_a_trip_to_sqlite_and_back(life, fresh):
    records = await export(life)
    assert {result.outcome for result in await restore(fresh, records)} == {Outcome.CREATED}
    assert await export(fresh) == records
    await fresh.expire(days=9)
    assert fresh.pixels() == [pixels_of(photo_entry(n)) for n in (0, 1)]

    await restore(life, await export(fresh), wearer="twin")
    for twin, mine in zip(await export(life, "twin"), records, strict=True):
        assert twin.photo == mine.photo
        assert json.loads(twin.json) | {"id": ""} == json.loads(mine.json) | {"id": ""}


async def test_restoring_twice_changes_nothing(life):
    records, pixels = await export(life), life.pixels()
    results = await restore(life, records)
    assert [result.outcome for result in results[:4]] == [Outcome.PRESENT] * 4
    assert (await export(life), life.pixels()) == (records, pixels)


async def test_ledger_travels_with_the_log_even_to_another_wearer(life, fresh):
    await restore(fresh, await export(life), wearer="twin")
    for number in 3, 15, 20:
        await fresh.take(number, wearer="twin")
    assert numbers(await fresh.entries("twin")) == [0, 1, 2, 20]


async def test_older_backup_brings_nothing_forgotten_back(life):
    backup = await export(life)
    await life.forgetter.forget_period("me", Period(), force=True)
    results = await restore(life, backup)
    assert [result.outcome for result in results[:4]] == [Outcome.FORGOTTEN] * 4
    assert (await life.entries(), await life.keeper.ledger.rules("me")) == ([], ())
    assert life.pixels() == [pixels_of(photo_entry(4))]


@pytest.mark.parametrize("number", [3, 15])
async def test_restore_deletes_only_when_forced(life, fresh, number):
    await fresh.take(number)
    with pytest.raises(InvalidInputError, match="forced"):
        await restore(fresh, await export(life))
    assert numbers(await fresh.entries()) == [number]
    await restore(fresh, await export(life), force=True)
    assert numbers(await fresh.entries()) == [0, 1, 2]


async def test_bad_record_names_its_fault_and_costs_only_itself(life, fresh):
    good = (await export(life))[0]
    faults = {
        "upgrade Lifelog": ('"format":1', '"format":2'),
        "capture_time": ("12:00:00+01:00", "12:00:00"),
        "year 9999": ('"capture_time":"2026', '"capture_time":"9999'),
        "device id": ('"glasses"', '"../glasses"'),
        "0 to 1": ("0.87", "87"),
        "unit vector": ('"values":"', '"values":"' + "A" * 16),
        "base64": ('"values":"', '"values":"é'),
        "either": ('"unusable":null', '"unusable":"dark"'),
        "Invalid JSON": ("}}}", ""),
    }
    bad = [Record(Kind.ENTRY, good.json.replace(*edit)) for edit in faults.values()]
    *rejected, last = await restore(fresh, [*bad, replace(good, photo=b"")])
    for words, result in zip(faults, rejected, strict=True):
        assert words in result.error
    assert last.outcome is Outcome.CREATED
    assert [stored.retention.has_photo for stored in await fresh.entries()] == [False]


async def test_period_forgotten_in_the_future_is_rejected(fresh):
    record = Record(Kind.FORGOTTEN_PERIOD, '{"forget_time": "2099-01-01T00:00:00Z"}')
    [result] = await restore(fresh, [record])
    assert "in the future" in result.error
    await fresh.take(0)
    assert numbers(await fresh.entries()) == [0]


async def test_backup_gives_back_the_photos_that_a_log_has_lost(life, fresh):
    records, pixels = await export(life), [pixels_of(photo_entry(n)) for n in (0, 1)]
    await restore(fresh, [replace(record, photo=b"") for record in records])
    for _ in "restored without photos", "lost from the store":
        results = await restore(fresh, records)
        assert [r.outcome for r in results[:3]] == [Outcome.MENDED] * 2 + [Outcome.PRESENT]
        assert (await export(fresh), fresh.pixels()) == (records, pixels)
        await fresh.photos.delete([s.retention.photo_key for s in (await fresh.entries())[:2]])


async def test_backup_does_not_give_back_a_photo_that_was_let_go(life):
    backup = await export(life)
    await life.keeper.star("me", photo_entry(1).id, starred=False)
    await life.expire(days=2)
    await restore(life, backup)
    assert life.pixels() == [pixels_of(photo_entry(0))]
