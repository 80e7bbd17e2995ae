"""Notes as one index."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping

from lifelog_search.index.elastic.cluster import Cluster, Write, at_version, version_of
from lifelog_search.index.elastic.layout import Layout
from lifelog_search.index.records import Json
from lifelog_search.index.stored import Note


class ElasticNotes:
    def __init__(self, cluster: Cluster, layout: Layout) -> None:
        self._cluster = cluster
        self._index = layout.index("notes")

    async def get(self, wearer: str, keys: Collection[str]) -> dict[str, Note]:
        docs = await asyncio.gather(*(self._cluster.get(self._target(wearer, k)) for k in keys))
        return {
            doc["_source"]["key"]: Note(doc["_source"]["body"], version_of(doc))
            for doc in docs
            if doc
        }

    async def put(self, wearer: str, bodies: Mapping[str, str]) -> None:
        await asyncio.gather(*(self._write("index", wearer, *note) for note in bodies.items()))

    async def swap(self, wearer: str, key: str, body: str, version: str | None) -> bool:
        return await self._write("index" if version else "create", wearer, key, body, version)

    async def scan(self, wearer: str, prefix: str) -> AsyncIterator[tuple[str, str]]:
        await self._cluster.request("POST", f"/{self._index}/_refresh")
        body = {"query": {"prefix": {"key": prefix}}, "sort": ["key"]}
        async for hit in self._cluster.scan(self._index, body, wearer):
            yield hit["_source"]["key"], hit["_source"]["body"]

    async def delete(self, wearer: str, keys: Collection[str]) -> None:
        writes = (Write("delete", self._target(wearer, key)) for key in keys)
        await asyncio.gather(*map(self._cluster.write, writes))

    async def _write(
        self, action: str, wearer: str, key: str, body: str, version: str | None = None
    ) -> bool:
        target = self._target(wearer, key)
        source = {"wearer": wearer, "key": key, "body": body}
        write = Write(action, at_version(target, version) if version else target, source)
        return await self._cluster.write(write)

    def _target(self, wearer: str, key: str) -> Json:
        return Layout.target(self._index, wearer, key)
