"""The time zone that a user gives for photos that name none."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from lifelog.errors import InvalidInputError

OFFSET = re.compile(r"([+-])(0\d|1[0-4]):?([0-5]\d)", re.ASCII)


def parse_zone(text: str) -> tzinfo:
    """An IANA name such as Europe/Paris, or a fixed offset such as +02:00."""
    if found := OFFSET.fullmatch(text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
        # Named, so that +00:00 is not the UTC singleton, which stands for "no local offset known".
        return timezone(-offset if found[1] == "-" else offset, text)
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise InvalidInputError(
            f"{text[:64]!r} is not a time zone (Europe/Paris) or an offset (+02:00)"
        ) from None
