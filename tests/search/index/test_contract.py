"""What every index must do. Set LIFELOG_TEST_ELASTICSEARCH_URL to run it on your own cluster."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from support.entries import NOON, make_entry, numbers

from lifelog.errors import InvalidInputError
from lifelog_search.index import contract
from lifelog_search.index.filters import Filter
from lifelog_search.index.probe import Probe
from lifelog_search.retention.state import KeptBy, PhotoState


async def reread(index, stored):
    return (await index.get(stored.entry.wearer, [stored.entry.id])).get(stored.entry.id)


async def scanned(index, where, wearer="me"):
    return numbers([stored async for stored in index.scan(wearer, where)])


async def settled_changes(index, cursor, count, wearer="me"):
    """The feed may lag, so wait until it has that many."""
    async with asyncio.timeout(60):
        while len(changes := await index.changes(wearer, cursor, 100)) < count:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    return changes


def with_state(stored, state):
    return replace(stored, retention=replace(stored.retention, state=state))


async def test_an_entry_comes_back_as_it_went_in(index):
    time = datetime(1969, 7, 20, 20, 17, 40, 123456, timezone(-timedelta(hours=3, minutes=30)))
    sent = make_entry(1, 'a "café" 猫', time=time, tags={"cup": 0.9125, "hot dog": 0.01})
    kept = replace(sent.retention, state=PhotoState.KEPT, starred=True, rule=KeptBy("r", "t", "y"))
    sent = replace(sent, retention=kept, corrected_caption="tea")
    dark = make_entry(2, None)
    assert await index.create([sent, dark]) == [True, True]

    got = await reread(index, sent)
    assert replace(got.entry, description=None) == replace(sent.entry, description=None)
    assert got.entry.capture_time.utcoffset() == time.utcoffset()
    assert (got.retention, got.corrected_caption) == (kept, "tea")
    before, after = sent.entry.description, got.entry.description
    assert (after.caption, after.tagging) == (before.caption, before.tagging)
    assert after.vector.space == before.vector.space
    np.testing.assert_allclose(after.vector.values, before.vector.values, atol=0.003)
    assert await reread(index, dark) == dark


async def test_an_id_is_created_once_whatever_races(index):
    first = make_entry(1, "a dog")
    # The same bytes by another route: it arrived in another month, and got another time.
    later = NOON + timedelta(days=40)
    second = replace(first, entry=replace(first.entry, capture_time=later, arrival_time=later))
    results = await asyncio.gather(*(index.create([one]) for one in [first, second] * 3))
    assert sorted(results) == [[False]] * 5 + [[True]]
    assert await index.create([make_entry(1, "a cat"), make_entry(2)]) == [False, True]
    assert (await reread(index, first)).caption == "a dog"
    assert sorted(await scanned(index, Filter())) == [1, 2]


async def test_only_one_of_two_updates_of_a_version_wins(index):
    await index.create([make_entry(1, state=PhotoState.HELD)])
    read = await reread(index, make_entry(1))
    rivals = [with_state(read, PhotoState.KEPT), with_state(read, PhotoState.EXPIRING)]
    won = await asyncio.gather(*map(index.update, rivals))
    assert sorted(won) == [False, True]
    assert (await reread(index, read)).retention == rivals[won.index(True)].retention


async def test_an_update_never_brings_a_deleted_entry_back(index):
    await index.create([make_entry(1)])
    read = await reread(index, make_entry(1))
    await index.delete("me", [read.entry.id, "no such id"])
    assert not await index.update(replace(read, corrected_caption="back"))
    await index.purge()
    assert await reread(index, read) is None
    assert await scanned(index, Filter()) == []
    assert await index.create([make_entry(1)]) == [True]
    assert not await index.update(read)


async def test_a_wearer_cannot_reach_anothers_entry_by_id(index):
    theirs = make_entry(1, wearer="other")
    await index.create([theirs])
    await index.delete("me", [theirs.entry.id])
    assert await index.get("me", [theirs.entry.id]) == {}
    assert await scanned(index, Filter()) == []
    assert await scanned(index, Filter(), "other") == [1]


async def test_pages_run_both_ways_through_entries_of_one_moment(index):
    entries = [make_entry(n, time=NOON + timedelta(seconds=n // 4)) for n in range(11)]
    await index.create(entries)
    await index.refresh()
    for newest_first in False, True:
        seen, after = [], None
        where = Filter(start=NOON, end=NOON + timedelta(days=1))
        while page := await index.page("me", where, after, 3, newest_first=newest_first):
            seen += page
            after = page[-1].position
        expected = sorted(entries, key=lambda stored: stored.position, reverse=newest_first)
        assert numbers(seen) == numbers(expected)


async def test_a_scan_survives_deleting_what_it_yields(index, monkeypatch):
    monkeypatch.setattr(contract, "SCAN_PAGE", 2)
    await index.create([make_entry(n) for n in range(5)])
    seen = []
    async for stored in index.scan("me", Filter()):
        seen.append(stored)
        await index.delete("me", [stored.entry.id])
    assert numbers(seen) == [0, 1, 2, 3, 4]


async def test_filters_choose_the_same_entries_for_lists_and_searches(index):
    tokyo = timezone(timedelta(hours=9))
    await index.create(
        [
            make_entry(0, tags={"hot dog": 0.9, "cup": 0.8}),
            make_entry(1, tags={"dog": 0.9, "cup": 0.01}, device="clip", state=PhotoState.KEPT),
            # Tuesday in UTC, but the small hours of Wednesday where the wearer was.
            make_entry(2, time=datetime(2026, 3, 11, 1, 30, tzinfo=tokyo)),
            make_entry(3, time=NOON.replace(day=14, hour=23)),
        ]
    )
    await index.refresh()
    tuesday = datetime(2026, 3, 10)  # noqa: DTZ001
    for where, expected in [
        (Filter(), [0, 1, 2, 3]),
        (Filter(start=NOON, end=NOON + timedelta(minutes=1)), [0]),
        (Filter(start=datetime(2026, 3, 11, tzinfo=UTC)), [3]),
        (Filter(local_start=tuesday, local_end=tuesday + timedelta(days=1)), [0, 1]),
        (Filter(local_start=tuesday + timedelta(days=1)), [2, 3]),
        (Filter(weekdays=frozenset({2, 5})), [2, 3]),
        (Filter(minutes=((720, 721),)), [0]),
        (Filter(minutes=((1260, 300),)), [2, 3]),
        (Filter(devices=frozenset({"clip", "unknown"})), [1]),
        (Filter(devices=frozenset()), []),
        (Filter(states=frozenset({PhotoState.KEPT})), [1]),
        (Filter(tags=frozenset({"dog"})), [1]),
        (Filter(tags=frozenset({"Hot Dog", "cup"})), [0]),
        (Filter(tags=frozenset({"dog", "cup"})), []),
        (Filter(tags=frozenset({'" OR *'})), []),
    ]:
        assert await scanned(index, where) == expected, where
        found = await index.shortlist("me", Probe(("wall",)), where, None, 10)
        assert sorted(numbers(one.stored for one in found)) == expected, where


async def test_due_spans_wearers_and_spares_what_is_kept_or_young(index):
    await index.create(
        [
            make_entry(1, state=PhotoState.HELD),
            make_entry(2, state=PhotoState.HELD, wearer="other"),
            make_entry(3, state=PhotoState.HELD),
            make_entry(4, state=PhotoState.EXPIRING),
            make_entry(-1, state=PhotoState.KEPT),
            make_entry(-2, state=PhotoState.GONE),
        ]
    )
    await index.refresh()
    due = [stored async for stored in index.due(make_entry(2).retention.expire_time)]
    assert sorted(numbers(due)) == [1, 2, 4]
    assert all([await index.update(with_state(stored, PhotoState.GONE)) for stored in due])


async def test_the_feed_reports_late_arrivals_edits_and_deletions(index):
    one, two, late = make_entry(1), make_entry(2), make_entry(-5000)
    await index.create([one, two, make_entry(3), make_entry(4, wearer="other")])
    cursor = (await settled_changes(index, "", 3))[-1].cursor
    assert await index.changes("me", cursor, 100) == []

    await index.create([late])
    await index.update(replace(await reread(index, one), corrected_caption="my wall"))
    await index.delete("me", [two.entry.id])
    changes = await settled_changes(index, cursor, 3)
    assert [(c.entry_id, c.stored and c.stored.caption) for c in changes] == [
        (late.entry.id, "a plain wall"),
        (one.entry.id, "my wall"),
        (two.entry.id, None),
    ]
    (second,) = await index.changes("me", changes[0].cursor, 1)
    assert second.entry_id == one.entry.id
    with pytest.raises(InvalidInputError, match="cursor"):
        await index.changes("me", "nonsense", 1)


async def test_the_latest_cursor_skips_the_log_so_far(index):
    before_any, later = await index.latest_cursor("me"), make_entry(2)
    await index.create([make_entry(1)])
    assert before_any, "an empty cursor would make from_now skip ahead again"
    await settled_changes(index, before_any, 1)
    cursor = await index.latest_cursor("me")
    await index.create([later])
    assert [c.entry_id for c in await settled_changes(index, cursor, 1)] == [later.entry.id]


async def test_notes_are_swapped_by_version_and_belong_to_one_wearer(index):
    notes = index.notes
    assert await notes.swap("me", "rules", "one", None)
    assert not await notes.swap("me", "rules", "two", None)
    version = (await notes.get("me", ["rules", "absent"]))["rules"].version
    assert await notes.swap("me", "rules", "two", version)
    assert not await notes.swap("me", "rules", "three", version)
    assert (await notes.get("me", ["rules"]))["rules"].body == "two"
    assert await notes.get("other", ["rules"]) == {}
    await notes.delete("me", ["rules", "absent"])
    assert await notes.get("me", ["rules"]) == {}
    assert not await notes.swap("me", "rules", "four", version)


async def test_notes_are_scanned_by_prefix(index):
    bodies = {f"id/{n:04}": str(n) for n in range(contract.SCAN_PAGE + 1)}
    await index.notes.put("*", {**bodies, "idle": "no", "a": "no"})
    await index.notes.put("me", {"id/0": "no"})
    assert [pair async for pair in index.notes.scan("*", "id/")] == list(bodies.items())
