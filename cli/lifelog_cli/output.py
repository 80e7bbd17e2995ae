"""What commands print. Results go to stdout, and all else to stderr."""

import json
import re
import sys
from collections.abc import Mapping
from datetime import date

# Control codes, line separators, direction overrides, and the undecodable bytes of a file name.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Make any text safe to show on one line of a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def print_line(text: str = "") -> None:
    print(plain(text), flush=True)


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record, default=_rfc_3339), flush=True)


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def _rfc_3339(value: date) -> str:
    return value.isoformat()
