import asyncio
import json

import pytest
from support.entries import make_entry
from support.fakes import jpeg


@pytest.fixture
def run(cli, address, token_for):
    env = {"LIFELOG_SERVER": address, "LIFELOG_TOKEN": token_for()}
    return lambda *arguments: asyncio.to_thread(cli, *arguments, env=env)


def records(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


async def test_search_prints_the_best_first_at_the_wearers_offset(run):
    best, second = records(await run("search", "red", "door", "--json"))
    assert best["id"] == make_entry(0).entry.id
    assert (best["name"], best["caption"]) == ("0.jpg", "a red door")
    assert best["capture_time"] == "2026-03-10T12:00:00+01:00"
    assert best["score"] > second["score"]


async def test_a_limit_past_one_page_is_met(search, run):
    await search.index.create([make_entry(n, "a kiwi") for n in range(10, 530)])
    found = records(await run("search", "kiwi", "--limit", 510, "--json"))
    assert len({record["id"] for record in found}) == len(found) == 510


async def test_search_explains_a_time_folds_and_shows_captions_as_text(search, run):
    await search.index.create([make_entry(n, "a \x1b[2J[bold]kiwi") for n in (10, 11)])
    result = await run("search", "kiwi on 2026-03-10", "--fold")
    assert 'Read "on 2026-03-10" as from Tue 2026-03-10 00:00' in result.stderr
    assert r"a \x1b[2J[bold]kiwi  [2 photos, 12:10 to 12:11]" in result.stdout


async def test_no_match_is_no_failure(run):
    result = await run("search", "door", "--day", "2020-01-01")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "Nothing matches.\n")


async def test_similar_takes_an_id_or_a_file(run, tmp_path):
    (tmp_path / "green.jpg").write_bytes(jpeg("green"))
    for example, name in (make_entry(0).entry.id, "1.jpg"), (tmp_path / "green.jpg", "2.jpg"):
        assert [hit["name"] for hit in records(await run("similar", example, "--json"))] == [name]
