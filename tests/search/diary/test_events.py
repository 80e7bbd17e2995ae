from datetime import timedelta

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.entries import NOON, make_entry, random_vector

from lifelog.domain import Vector
from lifelog_search.diary.events import split_events


def frame(number, place, minute=None, space="fake"):
    """As real photos do, all share a large mean, and frames of one place differ a good deal."""
    mean, scene, noise = (random_vector(seed).values for seed in (0, 1 + (place or 0), 99 + number))
    values = 0.75 * mean + 0.5 * scene + 0.42 * noise
    vector = Vector(space, values / np.linalg.norm(values))
    time = NOON + timedelta(minutes=number if minute is None else minute)
    return make_entry(number, None if place is None else "a room", vector=vector, time=time).entry


def lengths(places):
    return [len(event) for event in split_events([frame(*pair) for pair in enumerate(places)])]


def test_day_at_a_desk_is_one_event():
    assert lengths([0] * 600) == [600]


def test_each_place_is_an_event_even_on_return():
    assert lengths([0] * 60 + [1] * 12 + [0] * 30) == [60, 12, 30]


def test_glance_away_or_a_dark_frame_does_not_split_an_event():
    assert lengths([0] * 30 + [1] + [0] * 30 + [None, None] + [0] * 30) == [93]


def test_long_darkness_is_its_own_event():
    assert lengths([0] * 30 + [None] * 40 + [0] * 30) == [30, 40, 30]


def test_one_glimpse_does_not_dissolve_a_long_darkness():
    assert lengths([0] * 30 + [None] * 20 + [0] + [None] * 20 + [0] * 30) == [30, 41, 30]


def test_hours_without_photos_end_an_event():
    entries = [frame(n, 0, minute=n + 180 * (n >= 5)) for n in range(10)]
    assert split_events(entries) == [range(5), range(5, 10)]


def test_two_models_taking_turns_are_never_compared():
    entries = [frame(n, 2 * (n // 40) + n % 2, space=f"model{n % 2}") for n in range(80)]
    assert split_events(entries) == [range(40), range(40, 80)]


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, None]), st.sampled_from([0, 1, 15, 90]))))
def test_every_entry_is_in_exactly_one_event_in_order(steps):
    minutes = np.cumsum([gap for _, gap in steps]).tolist()
    entries = [frame(n, place, minutes[n]) for n, (place, _) in enumerate(steps)]
    events = split_events(entries)
    assert [place for event in events for place in event] == list(range(len(entries)))
    assert all(steps[place][1] < 90 for event in events for place in event[1:])
