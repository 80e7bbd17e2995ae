"""A whole log over a real index and a real folder, with a clock that tests move."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from support.entries import NOON, make_entry
from support.fakes import FakeEncoder

from lifelog.errors import UnavailableError
from lifelog_search.index.filters import Filter
from lifelog_search.log import Log
from lifelog_search.retention.photo_store import PHOTOS, FolderStore
from lifelog_search.retention.settings import RetentionSettings

# The fake encoder's texts have a cosine of about 0 with test photos, or of 1 with their colour.
BASELINE = 0.5


class Clock:
    def __init__(self):
        self.time = NOON + timedelta(hours=1)

    def __call__(self):
        return self.time

    def advance(self, **duration):
        self.time += timedelta(**duration)

    def outlive_files(self):
        """Files are dated by the real clock."""
        self.time = max(self.time, datetime.now(UTC)) + timedelta(days=2)


class DownEncoder:
    async def embed(self, texts):
        raise UnavailableError("the encoder is down")


def photo_entry(number, *args, **kwargs):
    entry = make_entry(number, *args, **kwargs).entry
    if seen := entry.description:
        vector = replace(seen.vector, baseline=BASELINE)
        entry = replace(entry, description=replace(seen, vector=vector))
    return entry


def pixels_of(entry):
    return b"\xff\xd8pixels of " + entry.name.encode()


class Life(Log):
    """A Log, with what tests ask of one again and again."""

    def __init__(self, index, folder, *, grace_hours=24, encoder=None, clock=None, photos=None):
        self.index, self.folder, self.clock = index, folder, clock or Clock()
        settings = RetentionSettings(grace_hours=grace_hours)
        photos = photos or FolderStore(folder)
        super().__init__(settings, index, photos, encoder or FakeEncoder(), self.clock)

    def replica(self, **changes):
        return Life(self.index, self.folder, clock=self.clock, **changes)

    async def take(self, number, *args, **kwargs):
        entry = photo_entry(number, *args, **kwargs)
        await self.send(entry)
        return entry

    async def send(self, entry):
        return await self.intake.record(entry, pixels_of(entry))

    async def stored(self, entry):
        return (await self.index.get(entry.wearer, [entry.id])).get(entry.id)

    async def entries(self, wearer="me"):
        return [stored async for stored in self.index.scan(wearer, Filter())]

    async def expire(self, **duration):
        self.clock.advance(**duration)
        await self.index.refresh()
        await self.expiry.run_once()

    def pixels(self):
        """What is really on disk, sorted."""
        files = (self.folder / PHOTOS).rglob("*")
        return sorted(path.read_bytes() for path in files if path.is_file())
