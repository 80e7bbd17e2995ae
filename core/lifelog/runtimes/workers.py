"""Threads that do a stage's computing, behind a queue with a limit."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from lifelog.batching import Batcher

Result = TypeVar("Result")

QUEUE_LIMIT = 256

IN_A_ROW = 8
"""Photos that a core takes from a backlog at once. They then pass every later stage together,
which finds its code and weights still in the cache."""


class Workers(Generic[Result]):
    """Called with one photo's inputs. `run` is given a list of such calls, and answers each."""

    def __init__(
        self,
        name: str,
        run: Callable[[Sequence[Any]], Sequence[Result | Exception]],
        batch: int = 1,
        threads: int = 1,
        limit: int = QUEUE_LIMIT,
    ) -> None:
        self._run = run
        self._threads = ThreadPoolExecutor(threads, name)
        self._batcher = Batcher(name, self._in_thread, batch, limit, lanes=threads)

    async def __call__(self, *inputs: Any) -> Result:
        return await self._batcher.submit(inputs)

    def close(self) -> None:
        self._threads.shutdown()

    async def _in_thread(self, calls: list[tuple[Any, ...]]) -> Sequence[Result | Exception]:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._run, calls)


def one_by_one(
    work: Callable[..., Result | Exception],
) -> Callable[[Sequence[Any]], list[Result | Exception]]:
    """A `run` for work that takes one call at a time. A fault costs only its own call."""

    def attempt(inputs: tuple[Any, ...]) -> Result | Exception:
        try:
            return work(*inputs)
        except Exception as error:
            return error

    return lambda calls: [attempt(inputs) for inputs in calls]
