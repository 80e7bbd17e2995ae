import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from support.entries import NOON, make_entry, numbers

from lifelog.errors import LifelogError
from lifelog_search.index.elastic.cluster import Cluster
from lifelog_search.index.elastic.index import ElasticIndex
from lifelog_search.index.filters import Filter
from lifelog_search.retention.state import PhotoState

pytestmark = pytest.mark.servers
MONTH = 31 * 24 * 60


@pytest.fixture
async def cluster(elastic_settings):
    cluster = Cluster(elastic_settings)
    yield cluster
    await cluster.close()


async def test_replicas_that_start_together_share_one_log_on_many_shards(elastic_settings):
    settings = elastic_settings.model_copy(update={"elasticsearch_shards": 3})
    one, two = await asyncio.gather(ElasticIndex.open(settings), ElasticIndex.open(settings))
    try:
        entries = [make_entry(n, wearer=f"w{n % 5}") for n in range(20)]
        created = await asyncio.gather(one.create(entries), two.create(entries))
        assert [sum(pair) for pair in zip(*created, strict=True)] == [1] * 20
        (read,) = (await two.get("w0", [entries[0].entry.id])).values()
        assert await one.update(replace(read, corrected_caption="first"))
        assert not await two.update(replace(read, corrected_caption="second"))
        assert numbers([stored async for stored in two.scan("w3", Filter())]) == [3, 8, 13, 18]
    finally:
        await one.close()
        await two.close()


async def test_retention_deletes_by_arrival_and_spares_photos(elastic_index):
    await elastic_index.create(
        [
            make_entry(0),
            make_entry(1, state=PhotoState.KEPT),
            make_entry(2, state=PhotoState.HELD),
            make_entry(MONTH, time=NOON.replace(year=1970)),
        ]
    )
    await elastic_index.refresh()
    await elastic_index.upkeep.delete_older(NOON + timedelta(days=1))
    assert numbers([s async for s in elastic_index.scan("me", Filter())]) == [MONTH, 1, 2]


async def test_only_months_with_new_deletes_are_rewritten(elastic_index, elastic_settings, cluster):
    await elastic_index.create([make_entry(0), make_entry(1), make_entry(MONTH)])
    await elastic_index.delete("me", [make_entry(0).entry.id])
    await cluster.request("POST", f"/{elastic_settings.elasticsearch_prefix}-ids/_refresh")
    assert await elastic_index.upkeep.expunge(datetime.now(UTC)) == ["2026.03"]
    assert await elastic_index.upkeep.expunge(datetime.now(UTC)) == []


async def test_a_newer_format_is_refused(elastic_index, elastic_settings, cluster):
    path = f"/{elastic_settings.elasticsearch_prefix}-ids/_mapping"
    await cluster.request("PUT", path, {"_meta": {"version": 2}})
    with pytest.raises(LifelogError, match="format 2"):
        await ElasticIndex.open(elastic_settings)
