"""Reads English times in a query: "coffee yesterday morning", "beach last June".

Everything comes out on the wearer's own clock, so no time zone rules are needed: each entry
knows the offset that it was taken at.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from lifelog.errors import InvalidInputError
from lifelog_search.index.filters import Filter
from lifelog_search.query.days import DAYS, UNCUED_DAYS, WEEKDAYS, days_named

_MINUTES_A_DAY = 24 * 60
_PARTS = {
    "morning": (5, 12),
    "lunchtime": (12, 14),
    "afternoon": (12, 18),
    "evening": (17, 23),
    "night": (18, 29),
}
_PART = "|".join(_PARTS)
_CLOCK = r"(?:(?:1[0-2]|0?[1-9])(?:[:.][0-5][0-9])? ?[ap]m|(?:[01]?[0-9]|2[0-3]):[0-5][0-9]|noon)"
_REPEATING = rf"{'|'.join(WEEKDAYS)}|weekend|weekday"


def _phrase(pattern: str) -> re.Pattern[str]:
    # With ASCII, a letter that merely folds to one of ours is not taken for it.
    return re.compile(rf"(?u:(?<![\w-]))(?:{pattern})(?:['\u2019]s)?(?u:(?![\w-]))", re.I | re.A)


_RECENT = _phrase(r"(?:in )?(?:the )?(?:last|past) (?:(?P<count>[0-9]{1,3}) )?hours?")
_EVERY = _phrase(rf"(?:every (?P<one>{_REPEATING})|(?:on |at )?(?P<many>{_REPEATING})s)")
_DAYS = _phrase(
    rf"(?:between|from) (?P<first>{DAYS}) (?:and|to|until) (?P<last>{UNCUED_DAYS})"
    rf"|(?:(?P<side>since|after|before|until) |on |in |during |from )?(?P<days>{DAYS})"
    rf"(?: (?:in the |at )?(?P<part>{_PART}))?"
    rf"|(?P<today>tonight|last night|this (?:{_PART}))"
)
# "At night" is left alone: it says how a photo looks as much as when it was taken.
_TIME_OF_DAY = _phrase(
    rf"(?:between|from) (?P<first>{_CLOCK}) (?:and|to|until) (?P<last>{_CLOCK})"
    rf"|(?P<side>at|around|about|before|after) (?P<clock>{_CLOCK})"
    rf"|(?:in the|at(?! night)) (?P<part>{_PART})s?"
)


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
    return any(pattern.search(text) for pattern in (_RECENT, _EVERY, _DAYS, _TIME_OF_DAY))


def read_times(query: str, now: datetime) -> Reading:
    """`now` has the wearer's offset. Each kind of phrase is read once; the rest stays as text."""
    whole = text = " ".join(query.split())
    time, spans = Filter(), []
    for pattern, meaning in (
        (_RECENT, _recent),
        (_EVERY, _every),
        (_DAYS, _days),
        (_TIME_OF_DAY, _time_of_day),
    ):
        if match := pattern.search(text):
            parts = {name: part.lower() for name, part in match.groupdict().items() if part}
            try:
                time &= meaning(parts, now)
            except (ValueError, OverflowError):
                raise InvalidInputError("the query names a date that does not exist") from None
            spans.append(match.span())
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    phrase = " ".join(whole[start:end] for start, end in sorted(spans))
    return Reading(" ".join(text.split()), phrase, time)


def _recent(parts: dict[str, str], now: datetime) -> Filter:
    return Filter(start=now - timedelta(hours=int(parts.get("count", 1))))


def _every(parts: dict[str, str], now: datetime) -> Filter:
    name = parts.get("one") or parts["many"]
    groups = {"weekday": range(5), "weekend": range(5, 7)}
    return Filter(weekdays=frozenset(groups.get(name) or [WEEKDAYS.index(name)]))


def _days(parts: dict[str, str], now: datetime) -> Filter:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    if "first" in parts:
        start, end = days_named(parts["first"], today)[0], days_named(parts["last"], today)[1]
        if end <= start:  # "from Monday to Friday", asked on a Wednesday
            start = days_named(parts["first"], end - timedelta(days=1))[0]
        return Filter(local_start=start, local_end=end)
    if phrase := parts.get("today"):
        # In the small hours, tonight and this evening began yesterday.
        part = "night" if phrase == "tonight" else phrase.split()[1]
        begun_before = phrase == "last night" or (now.hour < 5 and part in ("evening", "night"))
        parts = {"days": "yesterday" if begun_before else "today", "part": part}

    start, end = days_named(parts["days"], today)
    time = Filter()
    if "part" in parts and end - start == timedelta(days=1):
        start, end = (start + timedelta(hours=hour) for hour in _PARTS[parts["part"]])
    elif "part" in parts:
        time = _time_of_day({"part": parts["part"]}, now)
    bounds: dict[str, tuple[datetime | None, datetime | None]] = {
        "since": (start, None),
        "after": (end, None),
        "before": (None, start),
        "until": (None, end),
    }
    local_start, local_end = bounds.get(parts.get("side", ""), (start, end))
    return replace(time, local_start=local_start, local_end=local_end)


def _time_of_day(parts: dict[str, str], now: datetime) -> Filter:
    if "part" in parts:
        start, end = (hour * 60 for hour in _PARTS[parts["part"]])
    elif "first" in parts:
        start, end = _minute(parts["first"]), _minute(parts["last"])
    else:
        minute = _minute(parts["clock"])
        sides = {"before": (0, minute), "after": (minute, _MINUTES_A_DAY)}
        start, end = sides.get(parts["side"], (minute - 30, minute + 30))
    wrapped_end = end - _MINUTES_A_DAY if end > _MINUTES_A_DAY else end
    return Filter(minutes=((start % _MINUTES_A_DAY, wrapped_end),))


def _minute(clock: str) -> int:
    hour, minute, *_ = map(int, [*re.findall("[0-9]+", clock.replace("noon", "12")), 0])
    if clock.endswith("m"):
        hour = hour % 12 + 12 * clock.endswith("pm")
    return hour * 60 + minute
