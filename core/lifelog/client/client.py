"""Search and entries, over one channel."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Self

import grpc

from lifelog.client.log import LogCalls
from lifelog.client.messages import entry_from, filter_message, hit_from
from lifelog.client.values import Changes, Entry, Filter, Page, Photo, Reading
from lifelog.rpc.channels import open_channel
from lifelog.rpc.status import translated_errors
from lifelog.v1 import search_pb2 as pb
from lifelog.v1.search_pb2_grpc import EntryServiceStub, SearchServiceStub

MAX_PAGE_SIZE = 500


class Client(LogCalls):
    """Every method raises `lifelog.errors`, and is safe to call from several threads."""

    def __init__(self, channel: grpc.Channel) -> None:
        super().__init__(channel)
        self._search = SearchServiceStub(channel)
        self._entries = EntryServiceStub(channel)

    @classmethod
    @contextmanager
    def connect(cls, address: str, token: str) -> Iterator[Self]:
        """Most calls have a deadline of 30 s, and are retried while the server is unavailable."""
        with open_channel(address, token) as channel:
            yield cls(channel)

    def search(
        self,
        query: str,
        where: Filter | None = None,
        *,
        page_size: int = 20,
        page_token: str = "",
        fold: bool = False,
        literal: bool = False,
        now: datetime | None = None,
    ) -> Page:
        request = pb.SearchRequest(
            query=query,
            filter=filter_message(where),
            page_size=page_size,
            page_token=page_token,
            fold=fold,
            literal=literal,
            now=now.isoformat() if now else "",
        )
        with translated_errors():
            reply = self._search.Search(request)
        reading = Reading(reply.reading.text, reply.reading.time_phrase, reply.reading.time_summary)
        hits = tuple(map(hit_from, reply.hits))
        return Page(hits, reply.next_page_token, reading, reply.words_only)

    def similar(
        self,
        example: str | bytes,
        where: Filter | None = None,
        *,
        page_size: int = 20,
        page_token: str = "",
        fold: bool = False,
    ) -> Page:
        """The example is an entry's id, or the bytes of a photo."""
        request = pb.FindSimilarRequest(
            filter=filter_message(where), page_size=page_size, page_token=page_token, fold=fold
        )
        if isinstance(example, str):
            request.entry_id = example
        else:
            request.photo = example
        with translated_errors():
            reply = self._search.FindSimilar(request)
        return Page(tuple(map(hit_from, reply.hits)), reply.next_page_token)

    def entry(self, entry_id: str) -> Entry:
        with translated_errors():
            return entry_from(self._entries.GetEntry(pb.GetEntryRequest(id=entry_id)).entry)

    def entries(
        self, where: Filter | None = None, *, newest_first: bool = False
    ) -> Iterator[Entry]:
        """All that pass the filter, fetched a page at a time."""
        request = pb.ListEntriesRequest(
            filter=filter_message(where), page_size=MAX_PAGE_SIZE, newest_first=newest_first
        )
        while True:
            with translated_errors():
                reply = self._entries.ListEntries(request)
            yield from map(entry_from, reply.entries)
            if not reply.next_page_token:
                return
            request.page_token = reply.next_page_token

    def photo(self, entry_id: str, *, thumbnail_side: int = 0) -> Photo:
        request = pb.GetPhotoRequest(entry_id=entry_id, thumbnail_side=thumbnail_side)
        with translated_errors():
            reply = self._entries.GetPhoto(request)
        return Photo(reply.data, reply.media_type)

    def correct(self, entry_id: str, caption: str) -> Entry:
        """An empty caption brings back the model's."""
        request = pb.CorrectCaptionRequest(entry_id=entry_id, caption=caption)
        with translated_errors():
            return entry_from(self._entries.CorrectCaption(request).entry)

    def changes(self, cursor: str = "", *, follow: bool = False) -> Iterator[Changes]:
        """Store each batch's cursor once it is applied, and pass it back to resume."""
        stream = self._entries.WatchChanges(pb.WatchChangesRequest(cursor=cursor, follow=follow))
        try:
            with translated_errors():
                for reply in stream:
                    entries = tuple(map(entry_from, reply.entries))
                    yield Changes(entries, tuple(reply.deleted_ids), reply.cursor, reply.caught_up)
        finally:
            stream.cancel()
