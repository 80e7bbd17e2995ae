"""A queue with a limit, whose items go on together. None waits for company."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from lifelog.errors import UnavailableError
from lifelog.metrics import Job, Stage

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Call(NamedTuple, Generic[Item, Result]):
    item: Item
    job: Job
    answer: asyncio.Future[Result]


class Batcher(Generic[Item, Result]):
    """What arrives while `lanes` batches are running makes up the next, so batches fill with load.

    `run` answers a batch in order, with an exception in the place of each item that failed.
    """

    def __init__(
        self,
        name: str,
        run: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]],
        size: int,
        limit: int,
        lanes: int = 1,
    ) -> None:
        self._name, self._run, self._size, self._limit, self._lanes = name, run, size, limit, lanes
        self._stage = Stage(name)
        self._waiting: deque[_Call[Item, Result]] = deque()
        self._working: list[asyncio.Task[None]] = []

    async def submit(self, item: Item) -> Result:
        """An item whose caller leaves before its batch begins is never run."""
        with self._stage.job() as job:
            if len(self._waiting) >= self._limit:
                raise UnavailableError(f"{self._name}: the queue is full")
            answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
            self._waiting.append(_Call(item, job, answer))
            self._working = [lane for lane in self._working if not lane.done()]
            if len(self._working) < self._lanes:
                self._working.append(asyncio.create_task(self._work()))
            try:
                return await answer
            finally:
                del answer  # or an error and this frame would hold each other, and so the item

    async def drain(self) -> None:
        await asyncio.gather(*self._working)

    async def _work(self) -> None:
        while self._waiting:
            share = min(max(1, len(self._waiting) // self._lanes), self._size)
            taken = [self._waiting.popleft() for _ in range(share)]
            if batch := [call for call in taken if not call.answer.cancelled()]:
                await self._answer(batch)

    async def _answer(self, batch: list[_Call[Item, Result]]) -> None:
        self._stage.batch(len(batch), self._size)
        for call in batch:
            call.job.start()
        try:
            results = await self._run([call.item for call in batch])
        except Exception as error:
            results = [error] * len(batch)
        except BaseException:
            for call in batch:
                call.answer.cancel()
            raise
        for call, result in zip(batch, results, strict=True):
            if call.answer.cancelled():
                continue
            if isinstance(result, Exception):
                call.answer.set_exception(result)
            else:
                call.answer.set_result(result)
