from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifelog.errors import InvalidInputError
from lifelog_search.query.times import names_a_time, read_times

NOW = datetime.fromisoformat("2026-03-11T15:20+09:00")  # a Wednesday


def short(time):
    return f"{time:%y-%m-%d %H:%M}".removesuffix(":00").removesuffix(" 00") if time else None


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
        ("from last Monday to Friday", "26-03-02", "26-03-07"),
        ("between 1 March and 15 March", "26-03-01", "26-03-16"),
        ("between 1 March and 15 March 2025", "25-03-01", "25-03-16"),
        ("from March to April", "26-03-01", "26-05-01"),
        ("from March to 10 March", "26-03-01", "26-03-11"),
        ("from December to January", "25-12-01", "26-02-01"),
        ("from yesterday to Friday", "26-03-10", "26-03-14"),
        ("from January to Friday", "26-01-01", "26-03-07"),
        ("from 3 March 2024 to 10 March", "24-03-03", "24-03-11"),
        ("from 3 March 2023 to 2 March", "23-03-03", "24-03-03"),
        ("from 1 Feb to 29 Feb", "24-02-01", "24-03-01"),
        ("from last year to March", "25-01-01", "26-04-01"),
        ("between today and last Monday", "26-03-09", "26-03-12"),
        ("since this morning", "26-03-11 05", None),
        ("before last night", None, "26-03-10 18"),
        ("until tonight", None, "26-03-12 05"),
        ("yesterday from 10pm to 1am", "26-03-10 22", "26-03-11 01"),
        ("yesterday evening at 7:30", "26-03-10 19", "26-03-10 20"),
        ("yesterday at 7:30 in the evening", "26-03-10 19", "26-03-10 20"),
        ("yesterday evening after 11pm", "26-03-10 23", "26-03-11"),
        ("last night at 11:45", "26-03-10 23:15", "26-03-11 00:15"),
        ("last night at 12:30", "26-03-11", "26-03-11 01"),
        ("last night after 10pm", "26-03-10 22", "26-03-11 05"),
        ("last night before 2am", "26-03-10 18", "26-03-11 02"),
        ("since yesterday at 3pm", "26-03-10 15", None),
        ("before yesterday at 3pm", None, "26-03-10 15"),
        ("at 9:30 March 3", "26-03-03 09", "26-03-03 10"),
        ("at 9:00 March 3", "26-03-03 08:30", "26-03-03 09:30"),
        ("over the past 10 days", "26-03-01", "26-03-12"),
        ("within the last week", "26-03-04", "26-03-12"),
        ("Tuesday last week", "26-03-03", "26-03-04"),
        ("last week on Tuesday", "26-03-03", "26-03-04"),
        ("in March last year", "25-03-01", "25-04-01"),
        ("June last year", "25-06-01", "25-07-01"),
        ("last year in June", "25-06-01", "25-07-01"),
        ("3 March last year", "25-03-03", "25-03-04"),
        ("in June of 2024", "24-06-01", "24-07-01"),
    ],
)
def test_days_are_read_on_the_wearers_clock(phrase, start, end):
    reading = read_times(f"black coffee {phrase}", NOW)
    assert (reading.text, reading.time_phrase) == ("black coffee", " ".join(phrase.split()))
    assert (short(reading.time.local_start), short(reading.time.local_end)) == (start, end)
    assert not reading.time.minutes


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
        ("during the last 2 hours", "from Wed 2026-03-11 13:20"),
        ("the last two hours", "from Wed 2026-03-11 13:20"),
        ("over the past hour", "from Wed 2026-03-11 14:20"),
        ("on Tuesday mornings", "on Tuesdays between 05:00 and 12:00"),
        ("every Tuesday evening at 7:30", "on Tuesdays between 19:00 and 20:00"),
        ("on Friday nights", "on Fridays between 18:00 and 24:00"),
        ("on Friday nights at 2am", "on Saturdays between 01:30 and 02:30"),
        ("at 3pm since Monday", "from Mon 2026-03-09 00:00 between 14:30 and 15:30"),
        ("since Monday after 10pm", "from Mon 2026-03-09 00:00 between 22:00 and 24:00"),
        (
            "last week at night",
            "from Mon 2026-03-02 00:00 until Mon 2026-03-09 00:00 between 18:00 and 05:00",
        ),
    ],
)
def test_recurring_times_are_read(phrase, summary):
    reading = read_times(f"{phrase} coffee", NOW)
    assert (reading.text, reading.time_summary) == ("coffee", summary)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [("a protest march", "last year"), ("a bridge over", "yesterday"), ("10:30", "in March")],
)
def test_a_time_does_not_take_the_words_beside_it(text, phrase):
    for query in f"{text} {phrase}", f"{phrase} {text}":
        reading = read_times(query, NOW)
        assert (reading.text, reading.time_phrase) == (text, phrase)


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
    23:59 7:30 of over week year mornings nights weekend hours tonight \u017funday \u212a"""


@given(st.lists(st.sampled_from(PIECES.split()), max_size=7).map(" ".join))
def test_every_word_is_either_time_or_text(query):
    try:
        reading = read_times(query, NOW)
    except InvalidInputError:
        return
    assert sorted(f"{reading.text} {reading.time_phrase}".split()) == sorted(query.split())
    assert bool(reading.time_summary) == bool(reading.time_phrase) == names_a_time(query)
