import asyncio
import threading
from contextlib import closing

import pytest

from lifelog.errors import UnavailableError
from lifelog.runtimes.workers import Workers, one_by_one


@pytest.fixture
def batches():
    return []


@pytest.fixture
def gate():
    return threading.Event()


@pytest.fixture
def invert(batches, gate):
    def run(rows):
        batches.append([number for (number,) in rows])
        assert gate.wait(60)
        return [1 / number for (number,) in rows]

    with closing(Workers("inverter", run, batch=3, limit=5)) as workers:
        yield lambda *numbers: [asyncio.create_task(workers(number)) for number in numbers]


async def test_those_who_wait_share_a_batch_unless_they_have_left(invert, batches, gate):
    first = invert(1)
    while not batches:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    left, *rest, refused = invert(2, 4, 5, 8, 10, 20)
    with pytest.raises(UnavailableError, match="queue is full"):
        await refused
    left.cancel()
    gate.set()
    assert await asyncio.gather(*first, *rest) == [1, 0.25, 0.2, 0.125, 0.1]
    assert batches == [[1], [4, 5], [8, 10]]


async def test_failure_costs_only_its_own_batch(invert, gate):
    gate.set()
    *failed, later = await asyncio.gather(*invert(1, 0, 2, 4), return_exceptions=True)
    assert ({type(error) for error in failed}, later) == ({ZeroDivisionError}, 0.25)


async def test_one_by_one_a_failure_costs_only_its_own_call():
    with closing(Workers("inverter", one_by_one(lambda number: 1 / number), batch=3)) as invert:
        first, failed, last = await asyncio.gather(*map(invert, (1, 0, 2)), return_exceptions=True)
    assert (first, type(failed), last) == (1, ZeroDivisionError, 0.5)


async def test_two_photos_get_a_thread_each_though_one_batch_would_hold_them():
    both = threading.Barrier(2, timeout=30)
    with closing(Workers("pair", one_by_one(both.wait), batch=8, threads=2)) as meet:
        assert sorted(await asyncio.gather(meet(), meet())) == [0, 1]
