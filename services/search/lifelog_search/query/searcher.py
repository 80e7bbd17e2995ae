"""Answers queries: reads the time, asks the encoder what the rest means, and ranks."""

import asyncio
import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from prometheus_client import Counter

from lifelog.domain import Vector
from lifelog.errors import InvalidInputError, LifelogError, UnavailableError
from lifelog.photos.decoding import decode
from lifelog.stages import Encoder
from lifelog_search.entries.entries import Entries
from lifelog_search.index.contract import Index
from lifelog_search.index.filters import Filter
from lifelog_search.query.ranking import PhotoRanking, Ranking, TextRanking, prompt
from lifelog_search.query.results import Hit, Page, Results
from lifelog_search.query.times import Reading, names_a_time, plausible, read_times
from lifelog_search.query.tokens import PageToken
from lifelog_search.query.words import stems

MAX_QUERY_CHARACTERS = 1000

_WORDS_ONLY = Counter("lifelog_search_words_only", "Searches answered without the encoder.")


@dataclass(frozen=True)
class Asking:
    """What searches by text and by photo have in common."""

    wearer: str
    where: Filter = Filter()  # noqa: RUF009
    page_size: int = 20
    page_token: str = ""
    fold: bool = False

    def token(self, *request: object) -> PageToken:
        return PageToken.read(self.page_token, self.wearer, self.where, self.fold, *request)


@dataclass(frozen=True)
class Answer:
    page: Page
    reading: Reading
    words_only: bool = False


@dataclass(frozen=True)
class Searcher:
    index: Index
    entries: Entries
    encoder: Encoder
    embed_timeout_seconds: float

    async def search(
        self, asking: Asking, query: str, *, literal: bool = False, now: datetime | None = None
    ) -> Answer:
        if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
            raise InvalidInputError(f"a query is 1 to {MAX_QUERY_CHARACTERS:,} characters long")
        token = asking.token(query, literal)
        reading = Reading(query.strip())
        if not literal and names_a_time(query):
            now = plausible(token.now or now or await self._wearers_time(asking.wearer))
            token, reading = token.but(now=now), read_times(query, now)
        asking = replace(asking, where=asking.where & reading.time)

        if not stems(reading.text):
            page = await self._all(asking, token) if reading.time_phrase else Page([], None)
            return Answer(page, replace(reading, text=""))

        vector = None if token.words_only else await self._embedded(prompt(reading.text))
        if vector is None and asking.page_token and not token.words_only:
            raise UnavailableError("the encoder, which ordered the earlier pages, does not answer")
        ranking = TextRanking(reading.text, vector)
        page = await self._ranked(asking, ranking, token.but(words_only=vector is None))
        hits = [
            replace(
                hit,
                highlights=tuple(ranking.highlights(hit.stored)),
                matched_tags=tuple(ranking.matched_tags(hit.stored)),
            )
            for hit in page.hits
        ]
        return Answer(replace(page, hits=hits), reading, words_only=vector is None)

    async def like_entry(self, asking: Asking, entry_id: str) -> Page:
        token = asking.token(entry_id)
        description = (await self.entries.get(asking.wearer, entry_id)).entry.description
        if description is None:
            raise InvalidInputError("that entry is an unusable frame, so nothing is like it")
        return await self._ranked(asking, PhotoRanking(description.vector, entry_id), token)

    async def like_photo(self, asking: Asking, photo: bytes) -> Page:
        token = asking.token(hashlib.sha256(photo).digest())
        features = await self.encoder.encode(await self.entries.decoding(decode, photo))
        return await self._ranked(asking, PhotoRanking(features.vector, None), token)

    async def _ranked(self, asking: Asking, ranking: Ranking, token: PageToken) -> Page:
        results = Results(self.index, asking.wearer, ranking, asking.where)
        return await results.page(token, asking.page_size, fold=asking.fold)

    async def _all(self, asking: Asking, token: PageToken) -> Page:
        found, rest = await self.entries.page(asking.wearer, asking.where, token, asking.page_size)
        return Page([Hit(stored, 1.0) for stored in found], rest)

    async def _embedded(self, text: str) -> Vector | None:
        try:
            async with asyncio.timeout(self.embed_timeout_seconds):
                return (await self.encoder.embed([text]))[0]
        except (LifelogError, TimeoutError):
            _WORDS_ONLY.inc()
            return None

    async def _wearers_time(self, wearer: str) -> datetime:
        now = datetime.now(UTC)
        latest = await self.index.page(wearer, Filter(end=now), None, 1, newest_first=True)
        return now.astimezone(latest[0].entry.capture_time.tzinfo if latest else None)
