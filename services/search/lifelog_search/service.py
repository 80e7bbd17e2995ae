"""Builds the search service: the index, and everything that reads or writes it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from lifelog.stages import Encoder, Recorder
from lifelog_search.entries.entries import Entries
from lifelog_search.entries.recorder_servicer import RecorderServicer
from lifelog_search.entries.servicer import EntryServicer
from lifelog_search.index.contract import Index
from lifelog_search.index.sqlite.index import SqliteIndex
from lifelog_search.log import Log
from lifelog_search.query.searcher import Searcher
from lifelog_search.query.servicer import SearchServicer
from lifelog_search.settings import SearchSettings


@dataclass(frozen=True)
class Search:
    index: Index
    log: Log
    recorder: Recorder
    servicers: list[object]

    async def maintain(self) -> None:
        """The background work of a server. It runs until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.log.expiry.run())
            tasks.create_task(self.index.maintain())


@asynccontextmanager
async def open_service(settings: SearchSettings, encoder: Encoder) -> AsyncIterator[Search]:
    index = await open_index(settings)
    try:
        log = await Log.open(settings, index, encoder)
        entries = Entries(index, log.photos)
        searcher = Searcher(index, entries, encoder, settings.embed_timeout_seconds)
        servicers = [SearchServicer(searcher), EntryServicer(entries), RecorderServicer(log.intake)]
        yield Search(index, log, log.intake, [*servicers, *log.servicers])
    finally:
        await index.close()


async def open_index(settings: SearchSettings) -> Index:
    if settings.elasticsearch_url:
        # Its HTTP library takes longer to import than a local search takes to run.
        from lifelog_search.index.elastic.index import ElasticIndex

        return await ElasticIndex.open(settings)
    return await SqliteIndex.open(settings.data_dir / "index.db", settings.sqlite_cache_mb << 20)
