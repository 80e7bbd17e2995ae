"""Both indexes compute the rough score their own way, and must agree with its definition."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest
from support.entries import NOON, make_entry, numbers, random_vector

from lifelog_search.index.fields import fields_of
from lifelog_search.index.filters import Filter
from lifelog_search.index.probe import ALL_TERMS, SAME_SPACE, Probe, Rank
from lifelog_search.index.sqlite import columns


def rough(probe, stored):
    fields = fields_of(stored)
    found = len(set(probe.terms) & set(fields.terms))
    points = found * probe.points_per_term + ALL_TERMS * (0 < found == len(probe.terms))
    if probe.space and probe.space == fields.space:
        mine, theirs, mask = (int.from_bytes(b) for b in (probe.code, fields.code, probe.mask))
        points += SAME_SPACE - ((mine ^ theirs) & mask).bit_count()
        points -= fields.baseline * probe.less_baseline
    return points


def random_log(wearer):
    rng = random.Random(wearer)
    return [
        make_entry(
            n,
            " ".join(rng.sample(["dog", "cat", "desk", "sky"], rng.randrange(3))) or None,
            wearer=wearer,
            time=NOON + timedelta(seconds=rng.randrange(6)),
            vector=random_vector(rng.randrange(9), rng.choice(["fake", "old"]), rng.random() / 4),
        )
        for n in range(80)
    ]


@pytest.mark.parametrize(
    "probe",
    [
        Probe.for_text(["dog"], None),
        Probe.for_text(["dog", "desk", "unseen"], None),
        Probe.for_text(["cat", "sky"], random_vector(3)),
        Probe.for_text([], random_vector(100)),
        Probe.for_text(["dog"], random_vector(3, "newer")),
        Probe.for_photo(random_vector(4)),
    ],
)
async def test_paging_yields_every_entry_reached_in_rank_order(index, probe):
    log = random_log("me")
    await index.create(log + random_log("other"))
    await index.refresh()
    seen = []
    while page := await index.shortlist("me", probe, Filter(), seen[-1] if seen else None, 7):
        seen += [candidate.rank for candidate in page]
    ranks = [Rank(rough(probe, stored), *stored.position) for stored in log]
    assert seen == sorted((rank for rank in ranks if rank.rough), reverse=True)
    assert len(seen) > 7


async def test_a_shortlist_follows_corrections_and_deletions(index, monkeypatch):
    monkeypatch.setattr(columns, "COMMON_TERM", 2)
    monkeypatch.setattr(columns, "MAX_COMMON_TERMS", 1)

    async def found(term):
        await index.refresh()
        candidates = await index.shortlist("me", Probe((term,)), Filter(), None, 10)
        return numbers(candidate.stored for candidate in candidates)

    assert await found("dog") == []
    await index.create([make_entry(1, "a dog"), make_entry(2, "a dog"), make_entry(3, "dogs")])
    assert await found("dog") == [3, 2, 1]
    stored = await index.get("me", [make_entry(2).entry.id])
    await index.update(replace(*stored.values(), corrected_caption="a fox"))
    await index.delete("me", [make_entry(3).entry.id])
    await index.create([make_entry(4, "a wall", tags={"fox": 0.9, "dog": 0.05})])
    assert await found("dog") == [1]
    assert await found("fox") == [4, 2]
    alike = await index.shortlist("me", Probe.for_photo(random_vector(3)), Filter(), None, 10)
    assert sorted(numbers(candidate.stored for candidate in alike)) == [1, 2, 4]
