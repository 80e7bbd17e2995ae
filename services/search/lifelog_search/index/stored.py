"""What an index holds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from lifelog.domain import Entry, Tag
from lifelog_search.retention.state import Retention

SURE_TAG = 0.3
"""The score from which a tag can be filtered on and counted: below it, most tags are wrong."""

WORDED_TAG = 0.5
"""The score from which a tag's words find an entry by themselves, as its caption's do."""


class Position(NamedTuple):
    """A place in a log's time order. The empty id comes before all entries of that moment."""

    capture_time: datetime
    id: str = ""


@dataclass(frozen=True)
class StoredEntry:
    """An entry, which never changes, with what the wearer and expiry have since done to it.

    To save space, the vector comes back a little rounded, tag scores to four places and boxes to
    one part in 255. Storing what came back loses nothing more.
    """

    entry: Entry
    retention: Retention
    corrected_caption: str | None = None
    version: str = field(default="", compare=False)
    """Set by the index on reading, and checked by `Index.update`."""

    @property
    def caption(self) -> str | None:
        """The wearer's word where there is one, or else the model's."""
        if self.corrected_caption is not None:
            return self.corrected_caption
        return self.entry.description.caption.text if self.entry.description else None

    @property
    def tags(self) -> tuple[Tag, ...]:
        return self.entry.description.tagging.tags if self.entry.description else ()

    @property
    def sure_tags(self) -> list[Tag]:
        return [tag for tag in self.tags if tag.score >= SURE_TAG]

    @property
    def position(self) -> Position:
        return Position(self.entry.capture_time, self.entry.id)


@dataclass(frozen=True)
class Note:
    body: str
    version: str


@dataclass(frozen=True)
class Change:
    """An entry as it now stands. One that changed many times is reported once."""

    cursor: str
    entry_id: str
    stored: StoredEntry | None  # None once deleted
