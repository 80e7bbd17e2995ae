from dataclasses import replace
from datetime import timedelta, timezone

import pytest
from support.entries import NOON, numbers
from support.logs import Life, photo_entry, pixels_of

from lifelog.domain import Recorded
from lifelog.errors import InvalidInputError, NotFoundError
from lifelog_search.retention.period import Period
from lifelog_search.retention.photo_store import new_photo_key

FORGOTTEN = Recorded(None, duplicate=True)


async def test_forget_previews_unless_forced(life):
    entry, _ = await life.take(0), await life.take(1)
    await life.keeper.star("me", entry.id, starred=True)
    toll = await life.forgetter.forget_period("me", Period(), force=False)
    assert (toll.entries, toll.photos, toll.kept, numbers(toll.sample)) == (2, 2, 1, [0, 1])
    await life.take(2)
    assert numbers(await life.entries()) == [0, 1, 2]


async def test_forgotten_entry_goes_with_every_copy_and_cannot_be_resent(life):
    entry, spared = await life.take(0), await life.take(1)
    await life.photos.put(new_photo_key("me", entry.id), b"left by a crash")
    await life.keeper.star("me", entry.id, starred=True)
    assert (await life.forgetter.forget_entries("me", [entry.id], force=True)).entries == 1
    assert await life.intake.recorded("me", entry.id) == await life.send(entry) == FORGOTTEN
    assert (numbers(await life.entries()), life.pixels()) == ([1], [pixels_of(spared)])
    assert (await life.forgetter.forget_entries("me", [entry.id], force=True)).entries == 0


async def test_unknown_or_another_wearers_id_forgets_nothing(life):
    mine, theirs = await life.take(0), await life.take(0, wearer="other")
    with pytest.raises(NotFoundError):
        await life.forgetter.forget_entries("me", [mine.id, theirs.id], force=True)
    assert len(life.pixels()) == 2


async def test_period_stops_a_late_photo_even_if_its_time_then_changes(life):
    for number in 9, 10, 19, 20:
        await life.take(number)
    period = Period.parse("2026-03-10T11:10Z", "2026-03-10T12:20")
    await life.forgetter.forget_period("me", period, force=True)
    late = photo_entry(15)
    assert await life.send(late) == FORGOTTEN
    assert await life.send(replace(late, capture_time=NOON + timedelta(days=1))) == FORGOTTEN
    await life.take(15, wearer="other")
    assert numbers(await life.entries()) == [9, 20]
    assert len(life.pixels()) == 3


async def test_local_day_follows_the_wearers_clock_and_spares_what_has_yet_to_happen(life):
    tokyo = timezone(timedelta(hours=9))
    await life.take(1, time=NOON.replace(hour=0, tzinfo=tokyo))
    await life.take(2, time=NOON.replace(day=9, hour=23))
    await life.take(3, time=NOON.replace(hour=22))  # a clock that ran ahead
    await life.forgetter.forget_period("me", Period.parse("2026-03-10", "2026-03-11"), force=True)
    await life.take(120)
    await life.expire(hours=3)
    assert numbers(await life.entries()) == [2, 120]


async def test_everything_takes_rules_too_and_life_goes_on(life):
    await life.keeper.add("me", "dog")
    await life.take(0, "a dog")
    theirs = await life.take(1, wearer="other")
    assert (await life.forgetter.forget_period("me", Period(), force=True)).rules == 1
    assert await life.keeper.ledger.rules("me") == ()
    assert await life.send(photo_entry(30)) == FORGOTTEN
    rule, _ = await life.keeper.add("me", "cat")
    later = await life.take(90)
    await life.expire(hours=2)
    assert life.pixels() == [pixels_of(theirs), pixels_of(later)]
    assert await life.keeper.ledger.rules("me") == (rule,)


async def test_no_trace_stays_in_the_data_folder(sqlite_index, tmp_path):
    life = Life(sqlite_index, tmp_path / "photos")
    await life.keeper.add("me", "zanzibar")
    await life.take(0, "a zanzibar quokka", tags={"xylophone": 0.9})
    await life.take(0, "a harmless marmot", wearer="other")
    await life.forgetter.forget_period("me", Period(), force=True)
    disk = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"marmot" in disk
    assert not any(word in disk for word in (b"zanzibar", b"quokka", b"xylophon"))


@pytest.mark.parametrize(
    ("start", "end"),
    [("noon", ""), ("10/03/2026", ""), ("0001-01-01T00:00+05:00", ""), ("2026-03-10",) * 2],
)
def test_bad_period_is_refused(start, end):
    with pytest.raises(InvalidInputError):
        Period.parse(start, end)
