"""The real commands, against the log's servicers in the real shell."""

import asyncio
import csv
import json
import stat
from dataclasses import replace

import pytest
from support.fakes import vector
from support.logs import Life, photo_entry, pixels_of

from lifelog.client import Client, Exported
from lifelog.errors import InvalidInputError
from lifelog_search.index.sqlite.index import SqliteIndex


@pytest.fixture
async def life(tmp_path):
    index = await SqliteIndex.open(tmp_path / "index.db")
    life = Life(index, tmp_path / "photos")
    for number in range(3):
        await life.take(number, "a dog on a beach", vector=vector("beach"))
    await life.take(180, "a laptop")
    life.clock.advance(hours=3)
    yield life
    await index.close()


@pytest.fixture
async def address(life, serve):
    return await serve(*life.servicers)


@pytest.fixture
def run(cli, address, token_for):
    async def run(*arguments, wearer="me", status=0, input=None):
        env = {"LIFELOG_SERVER": address, "LIFELOG_TOKEN": token_for(wearer)}
        result = await asyncio.to_thread(cli, *arguments, env=env, input=input)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        if "--json" in arguments:
            return [json.loads(line) for line in result.stdout.splitlines()]
        return result.stdout + result.stderr

    return run


async def test_diary_as_json_and_as_markdown(life, run):
    beach, _ = await run("diary", "2026-03-10", "--json")
    assert beach["start_time"] == "2026-03-10T12:00:00+01:00"
    assert beach["end_time"] == "2026-03-10T12:02:00+01:00"
    assert beach["summary"] == "a dog on a beach"
    assert beach["entry_ids"] == [photo_entry(number).id for number in range(3)]

    laptop = await life.stored(photo_entry(180))
    await life.index.update(replace(laptop, corrected_caption="![x](y) <b>\x1b[2J\n# hi"))
    assert (await run("diary", "2026-03-10")).splitlines()[:4] == [
        "# Tuesday 10 March 2026",
        "",
        "- **12:00 to 12:02** a dog on a beach (3 photos)",
        r"- **15:00** \!\[x\](y) \<b\>\x1b\[2J\n\# hi (1 photo)",
    ]
    hours = await run("diary", "2026-03-01", "--until", "2026-04-30", "--by-hour", "--json")
    assert [(hour["hour"], hour["entries"]) for hour in hours] == [(12, 3), (15, 1)]


async def test_keep_rule_from_preview_to_removal(run):
    matches = await run("keep", "preview", "my", "dog", "--from", "2026-03-10T12:01", "--json")
    assert [(match["name"], match["kept"]) for match in matches] == [
        ("1.jpg", False),
        ("2.jpg", False),
    ]
    assert "saved 3 held photos" in await run("keep", "add", "my dog")
    [rule] = await run("keep", "list", "--json")
    assert rule["text"] == "my dog"
    assert "nope: no such entry" in await run("keep", "star", "nope", matches[0]["id"], status=1)
    assert "2 photos will be deleted" in await run("keep", "remove", rule["id"])
    assert [entry["kept"] for entry in await run("export", "--json")] == [False, True, False, False]


async def test_forget_previews_then_forgets(life, run):
    await run("forget", "--force", status=2)
    await run("forget", "--from", "", "--before", "2026-04-01", "--force", status=2)
    assert "would forget 4 entries" in await run("forget", "--everything")
    assert "would forget 4 entries" in await run("forget", "--before", "Yesterday")
    assert "Forgot 1 entry" in await run("forget", photo_entry(180).id + "\r", "--force")
    assert len(await life.entries()) == 3
    assert "Forgot 3 entries" in await run("forget", "--day", "2026-03-10", "--force")
    assert life.pixels() == []


async def test_empty_period_does_not_mean_everything(life, address, channel_for):
    with pytest.raises(InvalidInputError):
        await asyncio.to_thread(Client(channel_for(address)).forget_period, None, None, force=True)
    assert len(await life.entries()) == 4


async def test_backup_restores_entries_photos_and_rules(life, run, tmp_path):
    await life.keeper.add("me", "laptop")
    backup = tmp_path / "log.zip"
    assert "4 entries and 1 kept photo" in await run("export", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "exists" in await run("export", backup, wearer="twin", status=1)

    assert "4 entries, 1 kept photo and 1 rule" in await run("restore", backup, wearer="twin")
    *_, laptop = await life.entries("twin")
    assert await life.photos.get(laptop.retention.photo_key) == pixels_of(laptop.entry)
    assert laptop.retention.rule.text == "laptop"


async def test_app_makes_a_backup_that_the_command_restores(run, address, channel_for, tmp_path):
    client = Client(channel_for(address))
    await asyncio.to_thread(client.star, photo_entry(0).id)
    with (tmp_path / "log.zip").open("wb") as file:
        assert await asyncio.to_thread(client.export, file) == Exported(4, 1, ())
    assert "4 entries, 1 kept photo" in await run("restore", file.name, wearer="twin")


async def test_export_as_json_has_every_entry_wherever_the_file_goes(life, run, tmp_path):
    dark = await life.take(181, None)
    await life.keeper.star("me", dark.id, starred=True)
    expected = {"id": dark.id, "name": "181.jpg", "caption": None, "kept": True}
    for file in [], ["-"], [tmp_path / "log.zip"]:
        entries = await run("export", *file, "--json")
        assert [entry["capture_time"] for entry in entries[3:]] == [
            "2026-03-10T15:00:00+01:00",
            "2026-03-10T15:01:00+01:00",
        ]
        assert entries[-1].items() >= expected.items()


async def test_entries_go_out_as_csv_and_come_back_from_json_lines(life, run, tmp_path):
    await run("export", tmp_path / "log.csv")
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines()))
    assert [row["caption"] for row in rows] == ["a dog on a beach"] * 3 + ["a laptop"]

    lines = [json.dumps(entry) for entry in await run("export", "--json")]
    lines[1] = "{}"
    output = await run("restore", "-", input="\n".join(lines), wearer="twin", status=1)
    assert "line 2: format" in output
    assert len(await life.entries("twin")) == 3


async def test_backup_without_a_kept_photo_does_not_pass_for_whole(life, run, tmp_path):
    starred = await life.keeper.star("me", photo_entry(0).id, starred=True)
    await life.photos.delete([starred.retention.photo_key])
    assert starred.entry.id in await run("export", tmp_path / "log.zip", status=1)
