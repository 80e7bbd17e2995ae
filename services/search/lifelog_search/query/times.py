"""Reads English times in a query: "coffee yesterday morning", "beach last June".

Everything comes out on the wearer's own clock, so no time zone rules are needed: each entry
knows the offset that it was taken at.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from lifelog.errors import InvalidInputError
from lifelog_search.index.filters import Filter
from lifelog_search.query.days import (
    COUNT,
    DAYS,
    UNCUED_DAYS,
    WEEKDAYS,
    count_named,
    days_between,
    days_named,
)
from lifelog_search.query.hours import HOURS, MINUTES_A_DAY, PART, Minutes, minutes_named

_Groups = dict[str, str]

# "Over a year ago" is not a year ago, so that "over" is not taken as read.
_DURING = r"(?:(?:in|during|throughout|from) |(?:over|within) (?=the |this |last |past ))"
_REPEATING = rf"{'|'.join(WEEKDAYS)}|weekend|weekday"


def _phrase(pattern: str) -> re.Pattern[str]:
    # With ASCII, a letter that merely folds to one of ours is not taken for it.
    return re.compile(rf"(?u:(?<![\w-]))(?:{pattern})(?:['\u2019]s)?(?u:(?![\w-]))", re.I | re.A)


_RECENT = _phrase(rf"{_DURING}?(?:the )?(?:last|past) (?:(?P<count>{COUNT}) )?(?P<unit>hour)s?")
_EVERY = _phrase(
    rf"every (?P<one>{_REPEATING})(?: (?P<part>{PART}))?"
    rf"|(?:on |at )?(?P<many>{_REPEATING})(?: (?P<parts>{PART}))?s"
)
_DAYS = _phrase(
    rf"(?:between|from) (?P<first>{DAYS}) (?:and|to|until) (?P<last>{UNCUED_DAYS})"
    rf"|(?:(?P<side>since|after|before|until) |on |{_DURING})?"
    rf"(?:(?P<days>{DAYS})(?: (?:in the |at )?(?P<part>{PART}))?"
    rf"|(?P<today>tonight|last night|this (?:{PART})))"
)
_HOURS = _phrase(HOURS)
_KINDS = _RECENT, _EVERY, _DAYS, _HOURS


@dataclass(frozen=True)
class Reading:
    text: str
    time_phrase: str = ""
    time: Filter = Filter()  # noqa: RUF009

    @property
    def time_summary(self) -> str:
        time, parts = self.time, []
        if time.start:
            parts.append(f"from {time.start:%a %Y-%m-%d %H:%M}")
        if time.local_start:
            parts.append(f"from {time.local_start:%a %Y-%m-%d %H:%M}")
        if time.local_end:
            parts.append(f"until {time.local_end:%a %Y-%m-%d %H:%M}")
        if time.weekdays:
            parts.append(
                "on " + ", ".join(f"{WEEKDAYS[d].title()}s" for d in sorted(time.weekdays))
            )
        for ends in time.minutes:
            parts.append("between " + " and ".join(f"{m // 60:02}:{m % 60:02}" for m in ends))
        return " ".join(parts)


def plausible(now: datetime) -> datetime:
    if now.tzinfo is None or not 1970 <= now.year < 9000:
        raise InvalidInputError("the present time needs a UTC offset, and a year from 1970")
    return now


def names_a_time(query: str) -> bool:
    text = " ".join(query.split())
    return any(pattern.search(text) for pattern in _KINDS)


def read_times(query: str, now: datetime) -> Reading:
    """`now` has the wearer's offset. Each kind of phrase is read once; the rest stays as text."""
    whole = text = " ".join(query.split())
    found: list[_Groups] = []
    spans = {}
    for pattern in _KINDS:
        match = pattern.search(text)
        groups = match.groupdict() if match else {}
        found.append({name: words.lower() for name, words in groups.items() if words})
        if match:
            spans[pattern] = match.span()
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    recent, every, days, hours = found
    hours_follow = bool(days and hours) and spans[_DAYS] < spans[_HOURS]
    try:
        time = _recent(recent, now) & _calendar(every, days, hours, now, hours_follow=hours_follow)
    except (ValueError, OverflowError):
        raise InvalidInputError("the query names a date that does not exist") from None
    phrase = " ".join(whole[start:end] for start, end in sorted(spans.values()))
    return Reading(" ".join(text.split()), phrase, time)


def _recent(recent: _Groups, now: datetime) -> Filter:
    if not recent:
        return Filter()
    return Filter(start=now - timedelta(hours=count_named(recent.get("count"))))


def _calendar(
    every: _Groups, days: _Groups, hours: _Groups, now: datetime, *, hours_follow: bool
) -> Filter:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    days = days | _day_and_part(days["today"], now) if "today" in days else days
    part = days.get("part") or every.get("part") or every.get("parts")
    minutes = minutes_named(hours, part) if hours or part else None
    if not days:
        return _recurring(every, minutes)
    if "first" in days:
        start, end = days_between(days["first"], days["last"], today)
        return Filter(local_start=start, local_end=end) & _recurring(every, minutes)

    start, end = days_named(days["days"], today)
    side = days.get("side")
    # "Since Monday at 3pm" is from one moment, but "at 3pm since Monday" is each day.
    moment = side and hours_follow and "clock" in hours and "side" not in hours
    one_stretch = not side or moment or ("part" in days and not hours)
    if minutes and one_stretch and end - start == timedelta(days=1):
        start, end = (start + timedelta(minutes=minute) for minute in minutes)
        if moment:
            start = end = start + (end - start) / 2
        minutes = None
    bounds: dict[str | None, tuple[datetime | None, datetime | None]] = {
        "since": (start, None),
        "after": (end, None),
        "before": (None, start),
        "until": (None, end),
    }
    local_start, local_end = bounds.get(side, (start, end))
    return Filter(local_start=local_start, local_end=local_end) & _recurring(every, minutes)


def _day_and_part(phrase: str, now: datetime) -> _Groups:
    # In the small hours, tonight and this evening began yesterday.
    part = "night" if phrase == "tonight" else phrase.split()[1]
    begun_before = phrase == "last night" or (now.hour < 5 and part in ("evening", "night"))
    return {"days": "yesterday" if begun_before else "today", "part": part}


def _recurring(every: _Groups, minutes: Minutes | None) -> Filter:
    weekdays = None
    if name := every.get("one") or every.get("many"):
        groups = {"weekday": range(5), "weekend": range(5, 7)}
        weekdays = frozenset(groups.get(name) or [WEEKDAYS.index(name)])
    if not minutes:
        return Filter(weekdays=weekdays)
    later, start = divmod(minutes[0], MINUTES_A_DAY)
    end = minutes[1] - later * MINUTES_A_DAY
    if weekdays and "night" in every.values():
        # A filter's hours wrap within each weekday, where the small hours are the night before's.
        weekdays, end = frozenset((day + later) % 7 for day in weekdays), min(end, MINUTES_A_DAY)
    wrapped_end = end - MINUTES_A_DAY if end > MINUTES_A_DAY else end
    return Filter(weekdays=weekdays, minutes=((start, wrapped_end),))
