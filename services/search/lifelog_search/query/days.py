"""The days that an English phrase names. A log has no future, so phrases look back."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

Days = tuple[datetime, datetime]
"""From one midnight on the wearer's clock to a later one."""

WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTHS = """january february march april may june july august september october november
    december""".split()  # noqa: SIM905
_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept"
COUNT = "|".join(["[0-9]{1,3}", "a", *_COUNTS[1:]])
_WEEKDAY = "|".join(WEEKDAYS)
_ON_WEEKDAY = f"(?:(?:{_WEEKDAY}),? )?"
_UNIT = "day|week|month|year"
_YEAR = "(?:19|20)[0-9][0-9]"
_OF_YEAR = f"(?:,| of| in)? ({_YEAR}|this year|last year)"
# Neither half of "9:30" is a day.
_DAY_OF_MONTH = "(?<![0-9][:.])([0-3]?[0-9])(?![:.][0-9])(?:st|nd|rd|th)?"
_DAY_MONTH = f"{_ON_WEEKDAY}(?:the )?{_DAY_OF_MONTH} (?:of )?({_MONTH})"
_MONTH_DAY = f"{_ON_WEEKDAY}({_MONTH}) {_DAY_OF_MONTH}"
_YEARLY = f"(?:{_DAY_MONTH}|{_MONTH_DAY}|{_MONTH})"
# Alone, "march", "may" and "2000" are as likely to be things that were seen.
_CUES = "in", "during", "since", "after", "before", "until", "from", "between"
_CUED = "(?:" + "|".join(rf"(?<=\b{cue} )" for cue in _CUES) + ")"
_DAY = timedelta(days=1)


def _shifted(day: datetime, unit: str, back: int) -> Days:
    """The calendar day, week, month or year that lies so many before the one holding `day`."""
    if unit in ("day", "week"):
        length = 7 * _DAY if unit == "week" else _DAY
        start = day - back * length - (day.weekday() * _DAY if unit == "week" else timedelta())
        return start, start + length
    months = 12 if unit == "year" else 1
    first = ((day.year * 12 + day.month - 1) // months - back) * months
    start, end = (day.replace(m // 12, m % 12 + 1, 1) for m in (first, first + months))
    return start, end


def count_named(word: str | None) -> int:
    if word in (None, "a"):
        return 1
    return _COUNTS.index(word) if word in _COUNTS else int(word)


def _past(today: datetime, count: str | None, unit: str) -> Days:
    length = {"day": 1, "week": 7, "month": 31, "year": 366}[unit]
    return today - count_named(count) * length * _DAY, today + _DAY


def _weekday(today: datetime, which: str | None, name: str) -> Days:
    back = (today.weekday() - WEEKDAYS.index(name)) % 7
    return _shifted(today, "day", back or 7 * (which == "last"))


def _weekday_of_week(today: datetime, name: str, which: str) -> Days:
    monday, _ = _shifted(today, "week", which == "last")
    return _shifted(monday + WEEKDAYS.index(name) * _DAY, "day", 0)


def _weekend(today: datetime, which: str) -> Days:
    saturday, _ = _weekday(today, None, "saturday")
    if which == "last" and today.weekday() >= 5:
        saturday -= 7 * _DAY
    return saturday, saturday + 2 * _DAY


def _month_number(name: str) -> int:
    return [month[:3] for month in _MONTHS].index(name[:3]) + 1


def _year_number(today: datetime, year: str) -> int:
    return int(year) if year.isdigit() else today.year - (year == "last year")


def _month_of_year(today: datetime, name: str, year: str) -> Days:
    return _shifted(today.replace(_year_number(today, year), _month_number(name), 1), "month", 0)


def _month(today: datetime, which: str | None, name: str) -> Days:
    back = (today.month - _month_number(name)) % 12
    return _shifted(today, "month", back or 12 * (which == "last"))


def _date(today: datetime, day: str, name: str, year: str | None) -> Days:
    month = _month_number(name)
    latest = today.year - ((month, int(day)) > (today.month, today.day))
    if (month, int(day)) == (2, 29):
        latest -= latest % 4
    number = _year_number(today, year) if year else latest
    return _shifted(today.replace(number, month, int(day)), "day", 0)


# Where one phrase begins another, the longer comes first.
_PHRASES: dict[str, Callable[..., Days]] = {
    "today": lambda today: _shifted(today, "day", 0),
    "yesterday": lambda today: _shifted(today, "day", 1),
    "(?:the )?day before yesterday": lambda today: _shifted(today, "day", 2),
    f"({COUNT}) ({_UNIT})s? ago": lambda today, n, unit: _shifted(today, unit, count_named(n)),
    f"(?:the )?(?:last|past) ({COUNT}) ({_UNIT})s?": _past,
    f"(?:the last|the past|past) ({_UNIT})": lambda today, unit: _past(today, None, unit),
    "(this|last) weekend": _weekend,
    f"({_WEEKDAY})(?:,| of)? (this|last) week": _weekday_of_week,
    f"(this|last) week,? on ({_WEEKDAY})": lambda today, w, day: _weekday_of_week(today, day, w),
    f"(this year|last year),? in ({_MONTH})": lambda today, y, m: _month_of_year(today, m, y),
    "(this|last) (week|month|year)": lambda today, w, unit: _shifted(today, unit, w == "last"),
    "([0-9]{4}-[0-9]{2}-[0-9]{2})": lambda _, iso: _shifted(datetime.fromisoformat(iso), "day", 0),
    f"{_DAY_MONTH}(?:{_OF_YEAR})?": _date,
    f"{_MONTH_DAY}(?:{_OF_YEAR})?": lambda today, month, day, year: _date(today, day, month, year),
    f"(?:(this|last) )?({_WEEKDAY})": _weekday,
    f"({_MONTH}),? ({_YEAR})": _month_of_year,
    f"(?!mar|may)({_MONTH}){_OF_YEAR}": _month_of_year,  # not "a protest march last year"
    f"{_CUED}({_MONTH}){_OF_YEAR}": _month_of_year,
    f"(this|last) ({_MONTH})": _month,
    f"{_CUED}({_MONTH})": lambda today, month: _month(today, None, month),
    f"{_CUED}({_YEAR})": lambda today, year: _shifted(today.replace(int(year), 1, 1), "year", 0),
}

DAYS = "|".join(_PHRASES)
"""A pattern for any phrase that `days_named` reads."""

UNCUED_DAYS = DAYS.replace(_CUED, "")
"""The same, where what went before leaves no doubt that a time is meant."""


def days_named(phrase: str, today: datetime) -> Days:
    """Raises ValueError for a date that does not exist."""
    for pattern, days in _PHRASES.items():
        if match := re.fullmatch(pattern.removeprefix(_CUED), phrase):
            return days(today, *match.groups())
    raise ValueError(phrase)


def days_between(first: str, last: str, today: datetime) -> Days:
    """A range. An end that comes round again, such as "15 March", is placed by the other end."""
    start, first_end = days_named(first, today)
    last_start, end = days_named(last, today)
    if re.fullmatch(_YEARLY, last):
        # "From last year to March" leaves that year, but "from March to 15 March" stays in March.
        since = first_end - _DAY if first_end - start > 31 * _DAY else start
        end = days_named(last, since)[1]
        if end <= since:
            end = days_named(last, since + 365 * _DAY)[1]
    elif end <= start and last in WEEKDAYS and first.removeprefix("last ") not in WEEKDAYS:
        end = days_named(last, start + 6 * _DAY)[1]
    if end > start:
        return start, end
    if re.fullmatch(f"(?:last )?(?:{_WEEKDAY}|{_YEARLY})", first):
        # "From Monday to Friday", asked on a Wednesday.
        return days_named(first, end - _DAY)[0], end
    return last_start, first_end
