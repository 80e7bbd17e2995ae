"""The service as an app meets it: over gRPC, through the Python client."""

import asyncio
import base64
import io
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, timezone

import pytest
from PIL import Image
from support.entries import NOON, make_entry
from support.fakes import jpeg

from lifelog.client import Client, Filter
from lifelog.domain import Recorded, Unusable
from lifelog.errors import InvalidInputError, NotFoundError, PermissionDeniedError, UnavailableError
from lifelog.rpc.auth import Scope
from lifelog.rpc.channels import open_service_channel
from lifelog.rpc.recorder_client import RecorderClient
from lifelog_search.entries import entries


class InThread:
    """The blocking client, called so that the server on this loop can answer."""

    def __init__(self, channel):
        self.blocking = Client(channel)

    def __getattr__(self, name):
        def call(*args, **kwargs):
            result = getattr(self.blocking, name)(*args, **kwargs)
            return list(result) if name in ("entries", "changes") else result

        return lambda *args, **kwargs: asyncio.to_thread(call, *args, **kwargs)


@pytest.fixture
def client(address, channel_for):
    return InThread(channel_for(address))


def captions(page):
    return [hit.entry.caption for hit in page.hits]


async def test_words_and_meaning_both_find_and_together_rank_first(client):
    page = await client.search("red door")
    assert captions(page) == ["a red door", "a brick wall"]
    best = page.hits[0]
    assert [best.entry.caption[span] for span in best.highlights] == ["red", "door"]
    assert best.matched_tags == ("front door",)
    assert best.entry.capture_time.isoformat() == NOON.isoformat()
    assert not page.words_only


@pytest.mark.parametrize("query", ["giraffe", "the", "*", '"', "NEAR(", "\0"])
async def test_what_was_never_seen_finds_nothing(client, query):
    assert captions(await client.search(query)) == []


@pytest.mark.parametrize("query", ['"field', "-field", "field*", "FIELD AND", "(field)^", "fíeld"])
async def test_operators_and_punctuation_are_only_text(client, query):
    assert captions(await client.search(query)) == ["two doors in a field"]


async def test_a_time_in_the_query_is_applied_and_explained(client):
    page = await client.search("door yesterday morning", now=NOON)
    assert captions(page) == ["an open door"]
    assert (page.reading.text, page.reading.time_phrase) == ("door", "yesterday morning")
    assert page.reading.time_summary == "from Mon 2026-03-09 05:00 until Mon 2026-03-09 12:00"
    assert captions(await client.search("door yesterday morning", now=NOON, literal=True)) == []


async def test_a_time_alone_lists_that_time(client):
    page = await client.search("what did I do today?", now=NOON, page_size=3)
    assert captions(page) == ["a red door", "a brick wall", "two doors in a field"]
    tomorrow = NOON + timedelta(days=1)
    rest = await client.search(
        "what did I do today?", now=tomorrow, page_token=page.next_page_token
    )
    assert ([hit.entry.unusable for hit in rest.hits], rest.next_page_token) == (
        [Unusable.DARK],
        "",
    )


async def test_today_is_the_wearers_day_not_the_servers(search, address, channel_for):
    # At every moment, these two places have different dates.
    for wearer, hours in ("east", 14), ("west", -12):
        before = datetime.now(timezone(timedelta(hours=hours)))
        await search.index.create([make_entry(9, wearer=wearer, time=before)])
        page = await InThread(channel_for(address, wearer)).search("today")
        dates = {str(now.date()) for now in (before, datetime.now(before.tzinfo))}
        assert page.reading.time_summary.split()[2] in dates


async def test_filters_narrow_searches_and_lists(client):
    for where, expected in [
        (Filter(start=date(2026, 3, 10), end=NOON + timedelta(minutes=1)), ["a red door"]),
        (Filter(weekdays=[0]), ["an open door"]),
        (Filter(time_of_day=(time(22), time(10))), ["an open door"]),
        (Filter(tags=["front door"], kept=False), ["a red door"]),
        (Filter(kept=True), []),
    ]:
        assert captions(await client.search("door", where)) == expected
        assert [entry.caption for entry in await client.entries(where)] == expected
    assert captions(await client.search("red paint", Filter(devices=["clip"]))) == ["a brick wall"]


async def test_with_the_encoder_down_words_answer_and_say_so(client, encoder):
    first = await client.search("door", page_size=1)

    async def down(texts):
        raise UnavailableError("no encoder")

    encoder.embed = down
    page = await client.search("red door")
    assert (captions(page), page.words_only) == (["a red door"], True)
    with pytest.raises(UnavailableError, match="earlier pages"):
        await client.search("door", page_token=first.next_page_token)


async def test_similar_goes_by_entry_or_by_photo(client):
    assert captions(await client.similar(make_entry(0).entry.id)) == ["a brick wall"]
    assert captions(await client.similar(jpeg("green"))) == ["two doors in a field"]
    with pytest.raises(InvalidInputError, match="unusable"):
        await client.similar(make_entry(3).entry.id)
    with pytest.raises(InvalidInputError):
        await client.similar(b"not a photo")


async def test_ids_tokens_and_cursors_give_another_wearer_nothing(client, address, channel_for):
    other, mine = InThread(channel_for(address, "other")), make_entry(0).entry.id
    for call in other.entry, other.photo, other.similar, lambda id: other.correct(id, "x"):
        with pytest.raises(NotFoundError):
            await call(mine)
    token = (await client.search("door", page_size=1)).next_page_token
    with pytest.raises(InvalidInputError, match="another request"):
        await other.search("door", page_token=token)
    with pytest.raises(InvalidInputError, match="cursor"):
        await other.changes((await client.changes())[-1].cursor)


async def test_what_only_looks_like_an_id_is_not_found(client):
    for entry_id in "", "' OR 1", make_entry(0).entry.id + "\0":
        with pytest.raises(NotFoundError):
            await client.entry(entry_id)


async def test_bad_requests_name_their_cause(client):
    token = (await client.search("door", page_size=1)).next_page_token
    for cause, query, options in [
        ("1,000 characters", " ", {}),
        ("1,000 characters", "door " * 300, {}),
        ("does not exist", "door on 30 February", {}),
        ("another request", "wall", {"page_token": token}),
        ("another request", "door", {"page_token": token, "where": Filter(kept=False)}),
        ("damaged", "door", {"page_token": token[:-9]}),
        ("damaged", "door", {"page_token": base64.b64encode(b"[]").decode()}),
        ("ends before", "door", {"where": Filter(date(2026, 3, 2), date(2026, 3, 1))}),
        ("weekdays", "door", {"where": Filter(weekdays=[7])}),
        ("1970", "door today", {"now": datetime.min.replace(tzinfo=UTC)}),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            await client.search(query, **options)


async def test_a_correction_replaces_the_caption_until_it_is_withdrawn(
    client, address, channel_for
):
    entry_id = make_entry(2).entry.id
    entry = await client.correct(entry_id, " Anna's\r\ngate ")
    assert (entry.caption, entry.model_caption.text) == ("Anna's gate", "two doors in a field")
    assert captions(await client.search("anna")) == ["Anna's gate"]
    assert captions(await client.search("field")) == []
    assert not (await client.correct(entry_id, "")).corrected
    assert captions(await client.search("field")) == ["two doors in a field"]
    with pytest.raises(PermissionDeniedError):
        await InThread(channel_for(address, "me", {Scope.READ})).correct(entry_id, "x")


async def test_a_recorded_photo_can_be_fetched_whole_or_small(client, address, authority):
    entry, photo = replace(make_entry(7).entry, arrival_time=datetime.now(UTC)), jpeg("red")
    async with open_service_channel(address, authority) as channel:
        recorder = RecorderClient(channel)
        assert await recorder.recorded("me", entry.id) is None
        assert await recorder.record(entry, photo) == Recorded("a plain wall", duplicate=False)
        assert await recorder.recorded("me", entry.id) == Recorded("a plain wall", duplicate=True)
        assert await recorder.record(make_entry(8, None).entry, photo) == Recorded(None, False)
    held = await client.entry(entry.id)
    assert (held.has_photo, held.expire_time) == (True, entry.arrival_time + timedelta(days=1))
    assert (await client.photo(entry.id)).data == photo
    small = await client.photo(entry.id, thumbnail_side=32)
    assert Image.open(io.BytesIO(small.data)).size == (32, 32)
    with pytest.raises(NotFoundError, match="not kept"):
        await client.photo(make_entry(0).entry.id)


async def test_a_phone_syncs_resumes_and_follows(search, client, monkeypatch):
    monkeypatch.setattr(entries, "SCAN_PAGE", 3)
    monkeypatch.setattr(entries, "POLL_SECONDS", 0.01)
    batches = await client.changes()
    assert [(len(batch.entries), batch.caught_up) for batch in batches] == [(3, False), (2, True)]

    stream = client.blocking.changes(batches[-1].cursor, follow=True)
    assert (await asyncio.to_thread(next, stream)).entries == ()
    await search.index.delete("me", [make_entry(1).entry.id])
    assert (await asyncio.to_thread(next, stream)).deleted_ids == (make_entry(1).entry.id,)
    stream.close()
