"""Entries as CSV that a spreadsheet reads as text, never as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import IO, Any

from lifelog_cli.output import plain
from lifelog_search.index.stored import SURE_TAG

COLUMNS = (
    "id",
    "name",
    "capture_time",
    "caption",
    "kept",
    "starred",
    "rule",
    "tags",
    "unusable",
    "device",
    "time_source",
)

# Where the locale's separator is a semicolon, a cell also starts after each of those.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-+=@\uff0d\uff0b\uff1d\uff20])""")


def write_csv(file: IO[bytes], entries: Iterable[Mapping[str, Any]]) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the locale's code page.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    table = csv.writer(text, quoting=csv.QUOTE_ALL)
    table.writerow(COLUMNS)
    for entry in entries:
        tags = entry["description"]["tagging"]["tags"] if entry["description"] else ()
        row = {
            **entry,
            "rule": entry["rule"] and entry["rule"]["text"],
            "tags": ", ".join(tag["name"] for tag in tags if tag["score"] >= SURE_TAG),
        }
        table.writerow(_cell(row[column]) for column in COLUMNS)
    text.detach()


def _cell(value: str | bool | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return _FORMULA.sub("'", plain(value or ""))
