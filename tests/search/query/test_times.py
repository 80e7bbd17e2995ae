from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifelog.errors import InvalidInputError
from lifelog_search.query.times import names_a_time, read_times

NOW = datetime.fromisoformat("2026-03-11T15:20+09:00")  # a Wednesday


def short(time):
    return f"{time:%y-%m-%d %H}".removesuffix(" 00") if time else None


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("today", "26-03-11", "26-03-12"),
        ("Yesterday  Morning", "26-03-10 05", "26-03-10 12"),
        ("yesterday's", "26-03-10", "26-03-11"),
        ("the day before yesterday", "26-03-09", "26-03-10"),
        ("last night", "26-03-10 18", "26-03-11 05"),
        ("this afternoon", "26-03-11 12", "26-03-11 18"),
        ("last Tuesday", "26-03-10", "26-03-11"),
        ("last Wednesday", "26-03-04", "26-03-05"),
        ("on Wednesday", "26-03-11", "26-03-12"),
        ("on Friday in the evening", "26-03-06 17", "26-03-06 23"),
        ("last weekend", "26-03-07", "26-03-09"),
        ("this week", "26-03-09", "26-03-16"),
        ("last week", "26-03-02", "26-03-09"),
        ("in the last week", "26-03-04", "26-03-12"),
        ("past 3 days", "26-03-08", "26-03-12"),
        ("last month", "26-02-01", "26-03-01"),
        ("three months ago", "25-12-01", "26-01-01"),
        ("2 days ago", "26-03-09", "26-03-10"),
        ("last year", "25-01-01", "26-01-01"),
        ("in 2024", "24-01-01", "25-01-01"),
        ("in May", "25-05-01", "25-06-01"),
        ("last March", "25-03-01", "25-04-01"),
        ("Sept 2025", "25-09-01", "25-10-01"),
        ("on 2025-12-31", "25-12-31", "26-01-01"),
        ("on the 3rd of March", "26-03-03", "26-03-04"),
        ("March 12", "25-03-12", "25-03-13"),
        ("Monday, June 2, 2025", "25-06-02", "25-06-03"),
        ("29 Feb", "24-02-29", "24-03-01"),
        ("since Monday", "26-03-09", None),
        ("after Monday", "26-03-10", None),
        ("before February", None, "26-02-01"),
        ("between June and August", "25-06-01", "25-09-01"),
        ("from Monday to Friday", "26-03-02", "26-03-07"),
    ],
)
def test_days_are_read_on_the_wearers_clock(phrase, start, end):
    reading = read_times(f"black coffee {phrase}", NOW)
    assert (reading.text, reading.time_phrase) == ("black coffee", " ".join(phrase.split()))
    assert (short(reading.time.local_start), short(reading.time.local_end)) == (start, end)


@pytest.mark.parametrize(
    ("phrase", "summary"),
    [
        ("on Tuesdays", "on Tuesdays"),
        ("every weekend", "on Saturdays, Sundays"),
        ("in the morning", "between 05:00 and 12:00"),
        ("at 3pm", "between 14:30 and 15:30"),
        ("around 12 am", "between 23:30 and 00:30"),
        ("after 18:45", "between 18:45 and 24:00"),
        ("before noon", "between 00:00 and 12:00"),
        ("from 10pm to 1.30am", "between 22:00 and 01:30"),
        ("on Mondays in the evening", "on Mondays between 17:00 and 23:00"),
        ("in the last 2 hours", "from Wed 2026-03-11 13:20"),
        (
            "last week at night",
            "from Mon 2026-03-02 00:00 until Mon 2026-03-09 00:00 between 18:00 and 05:00",
        ),
    ],
)
def test_recurring_times_are_read(phrase, summary):
    reading = read_times(f"{phrase} coffee", NOW)
    assert (reading.text, reading.time_summary) == ("coffee", summary)


def test_in_the_small_hours_tonight_began_yesterday():
    assert short(read_times("tonight", NOW.replace(hour=1)).time.local_start) == "26-03-10 18"


@pytest.mark.parametrize(
    "query",
    [
        "a protest march",
        "a city at night",
        "morning fog",
        "bus 2019",
        "a clock showing 10:30",
        "a cabin may be near",
        "a sundae",
        "2 marching bands",
        "a picnic in mayfair",
        "01/02/2026",
    ],
)
def test_things_that_sound_like_times_stay_text(query):
    assert not names_a_time(query)
    assert read_times(query, NOW).text == query


PIECES = """last this past the a 0 3 29 31 999 1900 2026 2026-13-01 0001-01-01 9999-12-31 feb may
    monday mondays day days years ago since before between and from to at in night morning 12am
    23:59 weekend hours tonight \u017funday \u212a"""


@given(st.lists(st.sampled_from(PIECES.split()), max_size=7).map(" ".join))
def test_every_word_is_either_time_or_text(query):
    try:
        reading = read_times(query, NOW)
    except InvalidInputError:
        return
    assert sorted(f"{reading.text} {reading.time_phrase}".split()) == sorted(query.split())
    assert bool(reading.time_summary) == bool(reading.time_phrase) == names_a_time(query)
