"""The hours of a day that an English phrase names: "in the evening", "from 10pm to 1am"."""

import re
from collections.abc import Mapping

Minutes = tuple[int, int]
"""Counted from a day's first midnight, so a night ends beyond `MINUTES_A_DAY`."""

MINUTES_A_DAY = 24 * 60
_PARTS = {
    "morning": (5, 12),
    "lunchtime": (12, 14),
    "afternoon": (12, 18),
    "evening": (17, 23),
    "night": (18, 29),
}
PART = "|".join(_PARTS)
_CLOCK = r"(?:(?:1[0-2]|0?[1-9])(?:[:.][0-5][0-9])? ?[ap]m|(?:[01]?[0-9]|2[0-3]):[0-5][0-9]|noon)"

# "At night" is left alone: it says how a photo looks as much as when it was taken.
HOURS = (
    rf"(?:(?:between|from) (?P<first>{_CLOCK}) (?:and|to|until) (?P<last>{_CLOCK})"
    rf"|(?:at|around|about|(?P<side>before|after)) (?P<clock>{_CLOCK}))"
    rf"(?: (?:in the|at) (?P<within>{PART})s?)?"
    rf"|(?:in the|at(?! night)) (?P<part>{PART})s?"
)
"""A pattern whose groups `minutes_named` reads."""


def minutes_named(groups: Mapping[str, str], part: str | None) -> Minutes:
    """`part` is a part of the day that was named elsewhere in the query."""
    part = part or groups.get("within") or groups.get("part")
    start, end = (hour * 60 for hour in _PARTS[part]) if part else (0, MINUTES_A_DAY)
    if "first" in groups:
        first, last = _minute(groups["first"], part), _minute(groups["last"], part)
        return first, last if last > first else last + MINUTES_A_DAY
    if "clock" not in groups:
        return start, end
    minute = _minute(groups["clock"], part)
    # People stretch the parts, so "in the evening after 11pm" must not come out empty.
    if groups.get("side") == "before":
        return start if start < minute else 0, minute or MINUTES_A_DAY
    if groups.get("side") == "after":
        return minute, end if end > minute else (minute // MINUTES_A_DAY + 1) * MINUTES_A_DAY
    return minute - 30, minute + 30


def _minute(clock: str, part: str | None) -> int:
    """Of the minutes that a clock could mean, the nearest to the part of the day."""
    hour, minute, *_ = map(int, [*re.findall("[0-9]+", clock.replace("noon", "12")), 0])
    if clock.endswith("m"):
        hour = hour % 12 + 12 * clock.endswith("pm")
    if not part:
        return hour * 60 + minute
    steps = (0, 12, 24) if clock[-1].isdigit() and 1 <= hour <= 12 else (0, 24)
    start, end = _PARTS[part]
    meanings = ((hour + step) * 60 + minute for step in steps)
    return min(meanings, key=lambda meant: max(start * 60 - meant, meant - end * 60))
