import threading
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lifelog.errors import UnavailableError
from lifelog.models.vocabulary import END
from lifelog_decoder.beam_search import Rules
from lifelog_decoder.flight import Flight
from lifelog_decoder.scheduler import Scheduler, Start

RULES = Rules(max_words=8)


def step(words, states, photos):
    """A tiny recurrent model: its odds depend on the photo and on every word so far."""
    states = (states * 31 + words[..., None] + photos[:, None]) % 1009
    odds = np.sin(states * np.arange(1, 11) * 0.37) - 2
    odds[..., :END] = -99
    best = np.argsort(-odds)[..., :8]
    return best, np.take_along_axis(odds, best, -1), states


def bound(model):
    return lambda *buffers: partial(model, *buffers)


def start(photo):
    return Start(photo, np.zeros((1, 1), int), [np.array([photo])])


def alone(photo):
    flight = Flight(bound(step), RULES, seats=1)
    flight.admit(*start(photo))
    while not (ended := flight.step()):
        pass
    return ended[0][1]


class Gate:
    """A model that waits at its first step, and notes the photos that it is given."""

    def __init__(self):
        self.reached, self.open, self.photos = threading.Event(), threading.Event(), []

    def __call__(self, *inputs):
        self.reached.set()
        assert self.open.wait(30)
        self.photos += inputs[2][:, 0].tolist()
        return step(*inputs)


def held(seats=64, limit=256):
    gate = Gate()
    scheduler = Scheduler(bound(gate), RULES, seats, limit)
    first = scheduler.submit(lambda: start(0))
    assert gate.reached.wait(30)
    return gate, scheduler, first


@settings(max_examples=30)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=20), st.integers(1, 6))
def test_sentence_does_not_depend_on_batch_mates_or_arrival(gaps, seats):
    flight, ended = Flight(bound(step), RULES, seats), []
    for photo, gap in enumerate(gaps):
        while flight.full or (flight and gap > 0):
            ended += flight.step()
            gap -= 1
        flight.admit(*start(photo))
    while flight:
        ended += flight.step()
    assert sorted(ended) == [(photo, alone(photo)) for photo in range(len(gaps))]


def test_photos_join_mid_sentence_up_to_the_number_of_seats():
    gate, scheduler, first = held()
    answers = [first, *(scheduler.submit(lambda p=p: start(p)) for p in range(1, 100))]
    gate.open.set()
    scheduler.close()
    assert gate.photos[: 1 + 2 * 64] == [0, *range(64), *range(64)]
    assert [answer.result() for answer in answers] == [(p, alone(p)) for p in range(100)]
    assert len({alone(p) for p in range(100)}) > 20


def test_full_queue_refuses_and_a_caller_who_left_takes_no_seat():
    gate, scheduler, first = held(limit=2)
    for _ in range(2):
        scheduler.submit(lambda: start(1)).cancel()
    with pytest.raises(UnavailableError, match="full"):
        scheduler.submit(lambda: start(2))
    gate.open.set()
    scheduler.close()
    assert first.result() == (0, alone(0))
    assert set(gate.photos) == {0}


def test_bad_photo_costs_only_itself():
    gate, scheduler, first = held()
    bad = scheduler.submit(lambda: Start(1, np.zeros((1, 5), int), [np.array([1])]))
    good = scheduler.submit(lambda: start(2))
    gate.open.set()
    scheduler.close()
    assert isinstance(bad.exception(), ValueError)
    assert [first.result(), good.result()] == [(0, alone(0)), (2, alone(2))]


def test_decoder_outlives_a_failed_step():
    faults = [RuntimeError("once")]

    def flaky(*inputs):
        if faults:
            raise faults.pop()
        return step(*inputs)

    scheduler = Scheduler(bound(flaky), RULES, seats=4)
    assert isinstance(scheduler.submit(lambda: start(0)).exception(30), RuntimeError)
    assert scheduler.submit(lambda: start(0)).result(30) == (0, alone(0))
    scheduler.close()
    with pytest.raises(UnavailableError):
        scheduler.submit(lambda: start(0))
