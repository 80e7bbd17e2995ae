import asyncio

from hypothesis import given
from hypothesis import strategies as st

from lifelog_ingest.budget import Budget

# Each job: its size, how many turns it holds the budget, and the turn at which it is cancelled.
jobs = st.lists(st.tuples(st.integers(0, 150), st.integers(0, 4), st.none() | st.integers(0, 9)))


@given(jobs)
def test_limits_and_order_hold_and_nothing_leaks(jobs):
    held, started = [], []

    async def work(budget, number, size, turns):
        async with budget.holding(size):
            started.append(number)
            held.append(size)
            try:
                assert len(held) == 1 or (len(held) <= 4 and sum(held) <= 100)
                for _ in range(turns):
                    await asyncio.sleep(0)
            finally:
                held.remove(size)

    async def play():
        budget = Budget(100, holders=4)
        tasks = [asyncio.create_task(work(budget, n, *job[:2])) for n, job in enumerate(jobs)]
        for turn in range(10):
            for task, (*_, cancel_turn) in zip(tasks, jobs, strict=True):
                if cancel_turn == turn:
                    task.cancel()
            await asyncio.sleep(0)
        async with asyncio.timeout(5):
            ends = await asyncio.gather(*tasks, return_exceptions=True)
            await budget.take(100)
        assert not [end for end in ends if isinstance(end, Exception)]

    asyncio.run(play())
    assert started == sorted(started)
