"""The examples in the API's page, run as they are written."""

import asyncio
import json
import re
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.entries import make_entry
from support.fakes import jpeg, vector
from support.processes import environment

PAGE = Path(__file__).parents[3] / "docs/search-api.md"


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL)


@pytest.fixture
async def run(search, address, token_for, tmp_path):
    now = datetime.now(UTC)
    yesterday = (now - timedelta(days=1)).replace(hour=9)
    entry = make_entry(9, "a cup of coffee", time=yesterday, vector=vector("red")).entry
    await search.recorder.record(replace(entry, arrival_time=now), jpeg("red"))
    env = environment(LIFELOG_SERVER=address, LIFELOG_TOKEN=token_for(), ID=entry.id)

    async def run(*command):
        options = {"env": env, "cwd": tmp_path, "capture_output": True, "text": True, "timeout": 60}
        result = await asyncio.to_thread(subprocess.run, command, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


async def test_the_python_example(run, tmp_path):
    (example,) = examples("python")
    assert "a cup of coffee" in await run(sys.executable, "-c", example)
    assert (tmp_path / "thumbnail.jpg").read_bytes().startswith(b"\xff\xd8")


@pytest.mark.servers
async def test_the_grpcurl_examples(run):
    (script,) = [example for example in examples("bash") if "grpcurl" in example]
    output = await run("bash", "-ec", script)
    replies = [json.loads(text) for text in re.findall(r"^\{.*?^\}", output, re.DOTALL | re.M)]
    found, similar, listed, photo, corrected, changes = replies
    assert found["hits"][0]["entry"]["caption"] == "a cup of coffee"
    assert found["reading"]["time_phrase"] == "yesterday morning"
    assert "hits" in similar
    assert len(listed["entries"]) == 4
    assert photo["media_type"] == "image/jpeg"
    assert corrected["entry"]["caption"] == "tea with Anna"
    assert changes["caught_up"]
