"""Hourly work on the cluster. Every step can be repeated, so replicas need not agree on a turn."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import structlog

from lifelog.errors import LifelogError
from lifelog_search.batches import batched
from lifelog_search.index.contract import Index
from lifelog_search.index.elastic.cluster import Cluster
from lifelog_search.index.elastic.layout import Layout
from lifelog_search.index.fields import microseconds
from lifelog_search.retention.state import PhotoState

INTERVAL = timedelta(hours=1)
# A shard keeps deleted documents until it has heard that its replicas have the deletes.
REPLICATED = timedelta(minutes=5)
_EXPUNGED = "*", "index/expunged_us"


@dataclass(frozen=True)
class Upkeep:
    index: Index
    cluster: Cluster
    layout: Layout
    retention_days: int | None

    async def run(self) -> None:
        while True:
            try:
                now = datetime.now(UTC)
                if self.retention_days:
                    await self.delete_older(now - timedelta(days=self.retention_days))
                await self.expunge(now - REPLICATED)
            except LifelogError:
                structlog.get_logger().exception("index upkeep failed")
            await asyncio.sleep(INTERVAL.total_seconds())

    async def delete_older(self, arrived_before: datetime) -> None:
        """Entry by entry, since dropping a month would take its kept photos' entries along."""
        old = {"range": {"arrival_us": {"lt": microseconds(arrived_before)}}}
        query = {"bool": {"filter": [old, {"term": {"state": PhotoState.GONE.value}}]}}
        body = {"query": query, "sort": ["arrival_us", "id"], "_source": ["wearer", "id"]}
        hits = self.cluster.scan(self.layout.entries(), body)
        async for batch in batched(hits):
            sources = [hit["_source"] for hit in batch]
            await asyncio.gather(*(self.index.delete(s["wearer"], [s["id"]]) for s in sources))

    async def expunge(self, deleted_before: datetime) -> list[str]:
        """Rewrite the months that entries were deleted from since last time, and name them."""
        wearer, key = _EXPUNGED
        done = (await self.index.notes.get(wearer, [key])).get(key)
        since, until = int(done.body) if done else 0, microseconds(deleted_before)
        body = {
            "size": 0,
            "query": {"range": {"change_us": {"gte": since, "lt": until}}},
            "aggs": {"months": {"terms": {"field": "month", "size": 1200}}},
        }
        reply = await self.cluster.request("POST", f"/{self.layout.index('ids')}/_search", body)
        months = [bucket["key"] for bucket in reply["aggregations"]["months"]["buckets"]]
        if months:
            # Notes too: forgetting everything deletes the wearer's rules.
            for index in self.layout.index("notes"), *map(self.layout.entries, months):
                # Only deletes that a flush has committed can be merged away.
                for step in "_flush?", "_forcemerge?only_expunge_deletes=true&", "_refresh?":
                    path = f"/{index}/{step}ignore_unavailable=true"
                    await self.cluster.request("POST", path, seconds=INTERVAL.total_seconds())
        await self.index.notes.put(wearer, {key: str(until)})
        return months
