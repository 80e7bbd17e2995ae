"""Work of many steps, written down first so that a crash cannot leave it half done."""

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

from pydantic import AwareDatetime, BaseModel

from lifelog_search.index.contract import Notes
from lifelog_search.retention.ledger import ForgottenPeriod

NO_WEARER = "*"
"""Owns the notes that concern the whole index. It is not a valid wearer id."""

SETTLE = timedelta(minutes=10)
"""Far beyond any write's deadline: a write that began this long ago has landed, or never will."""

_CHORES = "chore/"


class Chore(BaseModel, frozen=True):
    """Entries to forget. With none, the wearer's rules changed and their photos need review."""

    wearer: str
    period: ForgottenPeriod | None = None
    ids: tuple[str, ...] = ()


class _Booking(BaseModel, frozen=True):
    chore: Chore
    repeat_time: AwareDatetime | None = None


class Chores:
    """Each is done at once, and again later for a photo that was being written at the time."""

    def __init__(self, notes: Notes, now: Callable[[], datetime]) -> None:
        self._notes = notes
        self._now = now

    @asynccontextmanager
    async def doing(self, chore: Chore) -> AsyncIterator[None]:
        key = _CHORES + secrets.token_hex(8)
        await self._book(key, _Booking(chore=chore))
        yield
        await self.done(key, chore, repeat=True)

    async def due(self) -> list[tuple[str, Chore, bool]]:
        """Keys and chores, and whether each will need repeating."""
        bookings = {
            key: _Booking.model_validate_json(body)
            async for key, body in self._notes.scan(NO_WEARER, _CHORES)
        }
        return [
            (key, booking.chore, booking.repeat_time is None)
            for key, booking in bookings.items()
            if booking.repeat_time is None or booking.repeat_time <= self._now()
        ]

    async def done(self, key: str, chore: Chore, *, repeat: bool) -> None:
        if repeat:
            await self._book(key, _Booking(chore=chore, repeat_time=self._now() + SETTLE))
        else:
            await self._notes.delete(NO_WEARER, [key])

    async def _book(self, key: str, booking: _Booking) -> None:
        await self._notes.put(NO_WEARER, {key: booking.model_dump_json()})
