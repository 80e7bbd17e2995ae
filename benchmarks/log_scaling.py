"""CPU time and memory of diary, keep preview, export, restore and forget, at two sizes.

Each is the real command on a data folder, with the services in its own process. Entries are made
up, one in twenty has a kept photo, and there are 100 rules. No model is loaded.
"""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.intake import Arrival
from lifelog_search.retention.state import PhotoState, Retention
from lifelog_search.service import open_service
from lifelog_search.settings import SearchSettings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.entries import NOON, random_vector
from support.fakes import FakeEncoder
from support.logs import photo_entry
from support.processes import LIFELOG, environment

WORDS = [f"thing{number}" for number in range(9000)]
PHOTO = os.urandom(175_000)
BATCH = 200


def arrival(number, count, chance):
    """All are of one day, so that the diary grows with the rest."""
    entry = photo_entry(
        number,
        " ".join(chance.sample(WORDS, 8)),
        time=NOON + timedelta(hours=11) * number / count,
        tags={word: 0.9 * 0.7**rank for rank, word in enumerate(chance.sample(WORDS, 20))},
        vector=random_vector(number // 40),
    )
    kept = number % 20 == 0
    state = PhotoState.KEPT if kept else PhotoState.GONE
    return Arrival(StoredEntry(entry, Retention(state, None, NOON, starred=kept)), PHOTO)


async def fill(folder, count):
    chance = random.Random(0)
    folder.mkdir()
    async with open_service(SearchSettings(data_dir=folder), FakeEncoder()) as search:
        log = search.log
        for word in WORDS[:100]:
            await log.keeper.add("me", word)
        wishes = await log.keeper.ledger.read("me")
        for start in range(0, count, BATCH):
            batch = [arrival(n, count, chance) for n in range(start, min(count, start + BATCH))]
            await log.intake.admit("me", batch, wishes)


def cost(folder, *arguments):
    """Seconds of CPU, and peak megabytes."""
    command, quiet = [LIFELOG, *arguments], subprocess.DEVNULL
    variables = environment(LIFELOG_DATA_DIR=folder)
    with subprocess.Popen(command, env=variables, stdout=quiet, stderr=subprocess.PIPE) as process:
        complaints = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(complaints.decode())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(count):
    with tempfile.TemporaryDirectory() as scratch:
        log, copy, archive = (Path(scratch, name) for name in ("log", "copy", "log.zip"))
        asyncio.run(fill(log, count))
        return {
            "keep list (start-up)": cost(log, "keep", "list"),
            "diary": cost(log, "diary", "2026-03-10"),
            "diary --by-hour": cost(log, "diary", "2026-03-10", "--by-hour"),
            "keep preview": cost(log, "keep", "preview"),
            "export --json": cost(log, "export", "--json"),
            "export log.zip": cost(log, "export", archive),
            "restore log.zip": cost(copy, "restore", archive),
            "forget ID": cost(copy, "forget", photo_entry(0).id, "--force"),
            "forget --everything": cost(log, "forget", "--everything", "--force"),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1440, help="the smaller size")
    count = parser.parse_args().entries
    small, large = measure(count), measure(10 * count)
    print(f"| Command | {count:,} entries | {10 * count:,} entries |\n|---|--:|--:|")
    for name in small:
        cells = " | ".join("{:.1f} s, {:.0f} MB".format(*run[name]) for run in (small, large))
        print(f"| {name} | {cells} |")


if __name__ == "__main__":
    main()
