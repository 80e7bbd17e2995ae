"""A limit on memory in use, shared first come, first served."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Budget:
    """At most `total` bytes and `holders` holders. One that needs more than all runs alone."""

    def __init__(self, total: int, holders: int) -> None:
        self._total = self._free = total
        self.least = total // holders
        self._waiting: deque[tuple[int, asyncio.Future[None]]] = deque()

    async def take(self, size: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((self._cost(size), turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if turn.cancelled():
                self._admit()
            else:
                self.give_back(size)
            raise

    def give_back(self, size: int) -> None:
        self._free += self._cost(size)
        self._admit()

    @asynccontextmanager
    async def holding(self, size: int) -> AsyncIterator[None]:
        await self.take(size)
        try:
            yield
        finally:
            self.give_back(size)

    def _cost(self, size: int) -> int:
        return min(max(size, self.least), self._total)

    def _admit(self) -> None:
        while self._waiting:
            cost, turn = self._waiting[0]
            if not turn.cancelled():
                if cost > self._free:
                    return
                self._free -= cost
                turn.set_result(None)
            self._waiting.popleft()
