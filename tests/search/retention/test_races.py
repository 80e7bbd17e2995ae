"""Replicas race over one index and one folder, a step at a time in a seeded order, and crash."""
# ruff: noqa: B023 (each race ends within its turn of the loop)

import asyncio
import inspect
import random
from contextlib import suppress

import pytest
from support.logs import Life, photo_entry, pixels_of

from lifelog.errors import NotFoundError
from lifelog_search.archive.archivist import Kind
from lifelog_search.index.contract import Index
from lifelog_search.index.sqlite.index import SqliteIndex
from lifelog_search.retention.period import Period
from lifelog_search.retention.state import PhotoState


class Crash(BaseException):
    """Not an Exception, so that no handler gets to tidy up."""


class Replica:
    """Stands before an index or a store, and makes each call wait its turn."""

    def __init__(self, target, turn):
        self._target, self._turn = target, turn

    def scan(self, *args):
        if hasattr(self._target, "page"):
            return Index.scan(self, *args)
        return self.__getattr__("scan")(*args)

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if name == "notes":
            return Replica(member, self._turn)
        if inspect.iscoroutinefunction(member):
            return lambda *args, **kwargs: self._turn(lambda: member(*args, **kwargs))

        async def stream(*args):
            async def collect():
                return [item async for item in member(*args)]

            for item in await self._turn(collect):
                yield item

        return stream


async def race(life, seed, *actors):
    """An actor is a function of a Life, or such a function and the step before which it dies."""
    chance, waiting = random.Random(seed), []

    async def act(actor, steps=-1):
        async def turn(call):
            nonlocal steps
            if steps == 0:
                raise Crash
            steps -= 1
            waiting.append((actor, call, done := asyncio.Future()))
            return await done

        index, photos = Replica(life.index, turn), Replica(life.photos, turn)
        with suppress(Crash):
            return await actor(Life(index, life.folder, clock=life.clock, photos=photos))
        return Crash

    await life.index.refresh()
    pairs = [actor if isinstance(actor, tuple) else (actor,) for actor in actors]
    everyone = asyncio.gather(*(act(*pair) for pair in pairs))
    last, stamina = None, {actor: chance.choice([1, 5, 25]) for actor, *_ in pairs}
    while waiting or not everyone.done():
        for _ in range(20):
            await asyncio.sleep(0)
        if waiting:
            # Long runs reach the orders in which one actor acts whole between two steps of another.
            weights = [stamina[actor] if actor is last else 1 for actor, *_ in waiting]
            [place] = chance.choices(range(len(waiting)), weights)
            last, call, done = waiting.pop(place)
            try:
                done.set_result(await call())
            except NotFoundError as error:
                done.set_exception(error)
    return everyone.result()


@pytest.fixture
async def lives(index, tmp_path):
    """Yields a log and a wearer with no past for each seed: fewer where each takes longer."""

    async def lives(count):
        for seed in range(count if isinstance(index, SqliteIndex) else count // 8):
            yield seed, Life(index, tmp_path / "photos"), f"w{seed}"

    return lives


async def recover(life, wearer):
    """Let expiry catch up. Then the wearer's files are exactly those that kept entries name."""
    await life.index.notes.delete("*", ["last-sweep"])
    await life.expire()
    life.clock.outlive_files()
    await life.expire()
    await life.expire(days=2)
    entries = await life.entries(wearer)
    assert {s.retention.state for s in entries} <= {PhotoState.KEPT, PhotoState.GONE}
    files = {f.key async for batch in life.photos.walk(f"wearers/{wearer}") for f in batch}
    assert files == {s.retention.photo_key for s in entries if s.retention.kept}
    assert await life.expiry.chores.due() == []
    await life.forgetter.erase(wearer, [s.entry.id for s in entries])  # spares later sweeps
    return [s.entry.name for s in entries], [s.entry.name for s in entries if s.retention.kept]


def expiry(life):
    return life.expiry.run_once()


async def test_expiry_never_deletes_what_a_star_or_rule_reported_kept(lives):
    endings = set()
    async for seed, life, wearer in lives(32):
        wall = await life.take(0, wearer=wearer)
        await life.take(1, "a dog", wearer=wearer)
        life.clock.advance(days=2)
        _, _, starred, (_, saved) = await race(
            life,
            seed,
            (expiry, seed % 16),
            expiry,
            lambda life: life.keeper.star(wearer, wall.id, starred=True),
            lambda life: life.keeper.add(wearer, "dog"),
        )
        _, kept = await recover(life, wearer)
        assert ("0.jpg" in kept) == starred.retention.kept, seed
        assert "1.jpg" in kept or not saved, seed
        endings.add(tuple(kept))
    assert len(endings) > 1 or seed < 8


async def test_photo_that_arrives_as_rules_change_ends_as_the_rules_say(lives):
    async for seed, life, wearer in lives(32):
        await life.keeper.add(wearer, "cat")
        await life.take(0, "a cat and a dog", wearer=wearer)
        await race(
            life,
            seed,
            lambda life: life.take(1, "a dog", wearer=wearer),
            lambda life: life.take(2, "a cat", wearer=wearer),
            lambda life: life.keeper.add(wearer, "dog"),
            lambda life: life.keeper.remove(wearer, "cat"),
        )
        rules = [s.retention.rule and s.retention.rule.text for s in await life.entries(wearer)]
        assert rules == ["dog", "dog", None], seed


async def test_photo_passes_from_a_rule_being_removed_to_one_being_added(lives):
    async for seed, life, wearer in lives(48):
        await life.keeper.add(wearer, "cat")
        entry = await life.take(0, "a cat and a dog", wearer=wearer)
        await race(
            life,
            seed,
            lambda life: life.keeper.remove(wearer, "cat"),
            lambda life: life.keeper.add(wearer, "dog"),
        )
        assert (await life.stored(entry)).retention.kept, seed


async def test_nothing_outlives_a_forget_that_it_raced_with(lives):
    async for seed, life, wearer in lives(32):
        await life.keeper.add(wearer, "dog")
        old = await life.take(0, "a dog", wearer=wearer)
        records = [r async for r in life.archivist.export(wearer, entries_only=False)]
        backup = [record for record in records if record.kind is Kind.ENTRY]
        await race(
            life,
            seed,
            lambda life: life.forgetter.forget_period(wearer, Period(), force=True),
            lambda life: life.send(old),
            lambda life: life.take(1, "a dog", wearer=wearer),
            lambda life: life.archivist.restore(wearer, backup, force=False),
        )
        assert (await life.entries(wearer), life.pixels()) == ([], []), seed


async def test_photo_given_back_in_the_middle_of_a_forget_does_not_outlive_it(life):
    entry = await life.take(0)
    starred = await life.keeper.star("me", entry.id, starred=True)
    backup = [record async for record in life.archivist.export("me", entries_only=False)]
    await life.photos.delete([starred.retention.photo_key])
    put, writes = life.photos.put, []

    async def put_during_a_forget(key, content):
        writes.append(key)
        if len(writes) == 2:  # the first is intake's, which finds the entry present
            await life.keeper.ledger.forget("me", [(entry.id, entry.sha256)])
        await put(key, content)

    life.photos.put = put_during_a_forget
    await life.archivist.restore("me", backup, force=False)
    assert (len(writes), life.pixels()) == (2, [])


async def test_photo_whose_writer_died_during_a_forget_is_forgotten_too(lives):
    async for seed, life, wearer in lives(32):
        await race(
            life,
            seed,
            lambda life: life.forgetter.forget_period(wearer, Period(), force=True),
            (lambda life: life.take(0, wearer=wearer), 3 if seed % 4 else 2),
        )
        assert await recover(life, wearer) == ([], []), seed


async def crashing(life, action):
    """Kill an action before its first step, then before its second, until it gets through."""
    for steps in range(100):
        wearer = f"w{steps}"
        life = Life(life.index, life.folder)
        await life.keeper.add(wearer, "dog")
        await life.take(0, "a dog", wearer=wearer)
        await life.take(1, wearer=wearer)
        [result] = await race(life, 0, (lambda life: action(life, wearer), steps))
        yield steps, life, wearer
        if result is not Crash:
            return
    raise AssertionError("it never finished")


async def test_resend_after_a_crash_leaves_one_copy(life):
    async for _, after, wearer in crashing(life, lambda life, w: life.take(2, "a dog", wearer=w)):
        entry = photo_entry(2, "a dog", wearer=wearer)
        if await after.intake.recorded(wearer, entry.id) is None:
            await after.send(entry)
        key = (await after.stored(entry)).retention.photo_key
        assert await after.photos.get(key) == pixels_of(entry)
        assert (await recover(after, wearer))[1] == ["0.jpg", "2.jpg"]


async def test_forget_that_began_is_finished_after_a_crash(life):
    def forget(life, wearer):
        return life.forgetter.forget_period(wearer, Period(), force=True)

    async for steps, after, wearer in crashing(life, forget):
        await after.expire()
        assert len(await after.entries(wearer)) == (0 if steps else 2), steps
        await recover(after, wearer)


async def test_removed_rule_leaves_no_photo_after_a_crash(life):
    async for steps, after, wearer in crashing(life, lambda life, w: life.keeper.remove(w, "dog")):
        _, kept = await recover(after, wearer)
        assert bool(kept) == bool(await after.keeper.ledger.rules(wearer)), steps


async def test_rule_that_was_stored_saves_photos_after_a_crash(life):
    async for steps, after, wearer in crashing(life, lambda life, w: life.keeper.add(w, "wall")):
        _, kept = await recover(after, wearer)
        assert len(kept) == len(await after.keeper.ledger.rules(wearer)), steps


async def test_expiry_is_finished_after_a_crash(life):
    async for _, after, wearer in crashing(life, lambda life, _: life.expire(days=2)):
        assert await recover(after, wearer) == (["0.jpg", "1.jpg"], ["0.jpg"])
