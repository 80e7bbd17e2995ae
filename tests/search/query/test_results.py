from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from support.entries import NOON, make_entry, numbers, random_vector

from lifelog.domain import Vector
from lifelog_search.index.filters import Filter
from lifelog_search.query import folding, results
from lifelog_search.query.ranking import TextRanking
from lifelog_search.query.results import Results
from lifelog_search.query.tokens import PageToken

QUERY = random_vector(10**6)


def near(number, cosine):
    values = cosine * QUERY.values + np.sqrt(1 - cosine**2) * random_vector(number).values
    return Vector(QUERY.space, values.astype(np.float32), baseline=0.2)


async def pages(index, text, size, *, fold=False, vector=QUERY):
    await index.refresh()
    found, token = Results(index, "me", TextRanking(text, vector), Filter()), ""
    while True:
        page = await found.page(PageToken.read(token, "me", Filter()), size, fold=fold)
        yield page.hits
        if not (token := str(page.next_token or "")):
            return


async def hits(*args, **kwargs):
    return [hit async for page in pages(*args, **kwargs) for hit in page]


async def test_paging_passes_ten_thousand(index):
    shared = near(1, 0.3)
    for first in range(0, 10_100, 1010):
        await index.create([make_entry(n, vector=shared) for n in range(first, first + 1010)])
    assert numbers(hit.stored for hit in await hits(index, "wall", 500)) == [*range(10_099, -1, -1)]


@pytest.mark.parametrize("size", [1, 4, 10, 25])
async def test_each_match_comes_once_while_the_log_changes(sqlite_index, monkeypatch, size):
    monkeypatch.setattr(results, "WINDOW", 10)
    log = [make_entry(n, vector=near(n, 0.4 + n / 100 if n < 43 else 0)) for n in range(70)]
    await sqlite_index.create(log)
    seen = []
    async for page in pages(sqlite_index, "beach", size):
        seen += numbers(hit.stored for hit in page)
        if len(seen) < 40:
            new = 100 + len(seen)
            await sqlite_index.create([make_entry(new, vector=near(new, 0.95 - len(seen) / 200))])
            await sqlite_index.delete("me", [make_entry(seen[-1]).entry.id])
    assert len(seen) == len(set(seen))
    assert sorted(number for number in seen if number < 100) == list(range(43))


async def two_pages(index, second_vector, meanwhile=None):
    await index.create([make_entry(n, vector=near(n, 0.25 + n / 500)) for n in range(6)])
    first = await Results(index, "me", TextRanking("beach", QUERY), Filter()).page(
        PageToken.read("", "me", Filter()), 3, fold=False
    )
    if meanwhile:
        await meanwhile(first.hits[-1].stored)
    second = await Results(index, "me", TextRanking("beach", second_vector), Filter()).page(
        first.next_token, 3, fold=False
    )
    return [sorted(numbers(hit.stored for hit in page.hits)) for page in (first, second)]


@pytest.mark.parametrize("scale", [1 - 1e-6, 1 + 1e-6])
async def test_a_replica_that_rounds_the_query_differently_repeats_no_hit(sqlite_index, scale):
    first, second = await two_pages(sqlite_index, replace(QUERY, values=QUERY.values * scale))
    assert sorted(first + second) == [*range(6)]


async def test_correcting_the_last_hit_repeats_no_other(sqlite_index):
    def correct(stored):
        return sqlite_index.update(replace(stored, corrected_caption="a beach"))

    first, second = await two_pages(sqlite_index, QUERY, correct)
    assert sorted(first + second) == [*range(6)]


async def test_scores_do_not_depend_on_other_entries(index):
    await index.create([make_entry(1, "a dog on a beach", tags={"dog": 0.8}, vector=near(1, 0.2))])
    (before,) = await hits(index, "dog beach", 5)
    await index.create([make_entry(n, "a dog", wearer="other") for n in range(50)])
    (after,) = await hits(index, "dog beach", 5)
    assert after.score == before.score


async def test_an_entry_of_an_older_model_is_found_by_its_words(index):
    old = Vector("older", np.ones(512, np.float32) / np.sqrt(512))
    await index.create([make_entry(1, "a beach", vector=old), make_entry(2, "a car", vector=old)])
    assert numbers(hit.stored for hit in await hits(index, "beach", 5)) == [1]


@pytest.mark.parametrize("size", [1, 10])
async def test_folding_gives_each_run_once_and_whole(index, monkeypatch, size):
    monkeypatch.setattr(results, "WINDOW", 8)
    monkeypatch.setattr(folding, "SCAN_PAGE", 7)
    runs = [[*range(25), 34, 44], [55], [200, 201, 203]]
    desks = {n for run in runs for n in run}
    await index.create(
        [
            make_entry(n, "a desk" if n in desks else "a door")
            for n in [*range(60), *range(200, 205)]
        ]
    )
    found = await hits(index, "desk", size, fold=True, vector=None)
    minutes = [[(at.capture_time - NOON) // timedelta(minutes=1) for at in h.run] for h in found]
    assert sorted(minutes) == runs
