"""The time and CPU time of each command and page, on a log of one day and of ten times that.

Each is the real command or an HTTP request, against a running `lifelog up` unless its row says
otherwise. Entries are made up, one in twenty has a kept photo, and there are 100 rules.
"""

import argparse
import asyncio
import io
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path

import httpx
import psutil
from frames import frames
from PIL import Image

from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.settings import ModelSettings
from lifelog_encoder.encoder import TextEncoder
from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.intake import Arrival
from lifelog_search.retention.state import PhotoState, Retention
from lifelog_search.service import open_service
from lifelog_search.settings import SearchSettings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.deployments import one_process
from support.entries import NOON, random_vector
from support.logs import photo_entry
from support.processes import LIFELOG, environment, free_port

SETTINGS = ModelSettings()
WORDS = [line.split(", ")[0] for line in Bundle(SETTINGS.bundle).lines("tagger/concepts.txt")]
RULES, QUERY = WORDS[1000:1100], WORDS[0]
DAY = NOON.date().isoformat()
[PHOTO] = frames(1)
BATCH = 200
ENTRIES_FOR_EACH_IMPORT = 144
PAGES = (
    f"/day/{DAY}",
    f"/search?q={QUERY}",
    f"/entry/{photo_entry(0).id}",
    f"/entry/{photo_entry(0).id}/why",
    "/keep",
    f"/keep/preview?text={QUERY}",
    "/time",
    "/you",
)


def arrival(number, count, chance):
    """All are of one day, so that the diary grows with the rest."""
    entry = photo_entry(
        number,
        " ".join(chance.sample(WORDS[:500], 8)),
        time=NOON + timedelta(hours=11) * number / count,
        tags={word: 0.9 * 0.7**rank for rank, word in enumerate(chance.sample(WORDS, 20))},
        vector=random_vector(number // 40, backbone.SPACE),
    )
    kept = number % 20 == 0
    state = PhotoState.KEPT if kept else PhotoState.GONE
    return Arrival(StoredEntry(entry, Retention(state, None, NOON, starred=kept)), PHOTO)


async def fill(folder, count, encoder):
    chance = random.Random(0)
    folder.mkdir()
    async with open_service(SearchSettings(data_dir=folder), encoder) as search:
        log = search.log
        for text in RULES:
            await log.keeper.add("me", text)
        wishes = await log.keeper.ledger.read("me")
        for start in range(0, count, BATCH):
            batch = [arrival(n, count, chance) for n in range(start, min(count, start + BATCH))]
            await log.intake.admit("me", batch, wishes)


def phone_photos(folder, count):
    """Twelve megapixels of tiled frames. A comment makes each file's bytes its own."""
    frame, whole, file = Image.open(io.BytesIO(PHOTO)), Image.new("RGB", (4000, 3000)), io.BytesIO()
    for left in range(0, whole.width, frame.width):
        for top in range(0, whole.height, frame.height):
            whole.paste(frame, (left, top))
    whole.save(file, "JPEG", quality=90, comment=b"<number>")
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(
            file.getvalue().replace(b"<number>", b"%8d" % number)
        )
    return folder


def command(folder, *arguments):
    """Its seconds of CPU."""
    line, variables = [LIFELOG, *arguments], environment(LIFELOG_DATA_DIR=folder)
    with subprocess.Popen(
        line, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        complaints = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(complaints.decode())
    return usage.ru_utime + usage.ru_stime


def cpu_of(process):
    return sum(process.cpu_times()[:2]) if process else 0


def cost(work, server=None):
    """Seconds, and seconds of CPU, the server's included."""
    start, before = time.perf_counter(), cpu_of(server)
    own = work()
    return time.perf_counter() - start, own + cpu_of(server) - before


def measure(count, scratch, encoder):
    data, archive, web_port = scratch / "data", scratch / "log.zip", free_port()
    asyncio.run(fill(data, count, encoder))
    card = phone_photos(scratch / "card", count // ENTRIES_FOR_EACH_IMPORT)
    commands = {
        "search, a server's first": ["search", QUERY],
        "search": ["search", WORDS[1]],
        "diary": ["diary", DAY],
        "diary --by-hour": ["diary", DAY, "--by-hour"],
        "keep preview": ["keep", "preview"],
        "export --json": ["export", "--json"],
        "export log.zip": ["export", archive],
        "restore log.zip": ["restore", archive, "--wearer", "twin"],
        "forget ID": ["forget", photo_entry(1).id, "--force"],
        "forget --everything": ["forget", "--everything", "--force", "--wearer", "twin"],
        f"import, a 12-megapixel photo for each {ENTRIES_FOR_EACH_IMPORT} entries": [
            *("import", card, "--wearer", "phone")
        ],
    }
    costs = {
        "--help": cost(partial(command, data, "--help")),
        "search, with no server running": cost(partial(command, data, "search", QUERY)),
    }
    start = time.perf_counter()
    with one_process(scratch, "--web-port", web_port) as up:
        server = psutil.Process(up.services["search"].process.pid)
        costs["up, until it is ready"] = time.perf_counter() - start, cpu_of(server)
        for name, arguments in commands.items():
            costs[name] = cost(partial(command, data, *arguments), server)

        def page(path):
            web.get(path).raise_for_status()
            return 0

        signed_in = {"authorization": f"Bearer {up.token('me')}"}
        url = f"http://127.0.0.1:{web_port}"
        with httpx.Client(base_url=url, headers=signed_in, timeout=300, trust_env=False) as web:
            for path in PAGES:
                name = path.partition("?")[0].replace(photo_entry(0).id, "ID").replace(DAY, "DATE")
                costs[f"page {name}"] = cost(partial(page, path), server)
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, nargs="+", default=[1440, 14400])
    sizes, runs = parser.parse_args().entries, []
    # As in an installed wheel, no timed run compiles Python or builds a model.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch, one_process(Path(scratch)):
        pass
    with closing(TextEncoder(SETTINGS)) as encoder:
        for count in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                runs.append(measure(count, Path(scratch), encoder))
    print(f"| Seconds (and of CPU) |{''.join(f' {count:,} entries |' for count in sizes)}")
    print(f"|---|{'--:|' * len(sizes)}")
    for name in runs[0]:
        print(f"| {name} | {' | '.join('{:.2f} ({:.2f})'.format(*run[name]) for run in runs)} |")


if __name__ == "__main__":
    main()
