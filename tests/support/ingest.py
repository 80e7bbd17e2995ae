"""A log in memory, and ways to watch the pipeline."""

import asyncio
import subprocess

from lifelog.domain import Recorded


class MemoryLog:
    """`faults` are raised by `record` in turn, and it waits while `open` is clear."""

    def __init__(self):
        self.entries = {}
        self.faults = []
        self.waiting = 0
        self.open = asyncio.Event()
        self.open.set()

    @property
    def names(self):
        return sorted(entry.name for entry in self.entries.values())

    async def recorded(self, wearer, entry_id):
        entry = self.entries.get(entry_id)
        return entry and Recorded(_caption(entry), duplicate=True)

    async def record(self, entry, photo):
        self.waiting += 1
        try:
            await self.open.wait()
        finally:
            self.waiting -= 1
        if self.faults:
            raise self.faults.pop(0)
        assert entry.id not in self.entries, "the pipeline described a photo twice"
        self.entries[entry.id] = entry
        return Recorded(_caption(entry), duplicate=False)


def _caption(entry):
    return entry.description and entry.description.caption.text


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def run(*command, **options):
    """The exit status of a program, run off the loop that the servers share."""
    words = [str(word) for word in command]
    return (await asyncio.to_thread(subprocess.run, words, timeout=60, **options)).returncode


async def mosquitto_pub(port, credential, topic, file, *options):
    login = "-u", credential.username, "-P", credential.password
    message = "-t", topic, "-f", file
    return await run("mosquitto_pub", "-h", "127.0.0.1", "-p", port, *login, *message, *options)
