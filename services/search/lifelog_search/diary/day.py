"""A day as events. A summary is one of the event's own captions, so it can invent nothing."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from lifelog_search.diary.events import split_events
from lifelog_search.index.filters import Filter
from lifelog_search.index.stored import StoredEntry
from lifelog_search.query.words import terms_of

_TAGS = 5
_TAG_SHARE = 0.25


@dataclass(frozen=True)
class Event:
    entries: Sequence[StoredEntry]
    typical: StoredEntry
    summary: str
    tags: list[str]


def local_days(first: date, last: date) -> Filter:
    midnight = time()
    return Filter(
        local_start=datetime.combine(first, midnight),
        local_end=datetime.combine(last + timedelta(days=1), midnight),
    )


def events_of(entries: Sequence[StoredEntry]) -> list[Event]:
    spans = split_events([stored.entry for stored in entries])
    return [_event(entries[span.start : span.stop]) for span in spans]


def _event(entries: Sequence[StoredEntry]) -> Event:
    captioned = [stored for stored in entries if stored.caption]
    if not captioned:
        reasons = Counter(str(stored.entry.unusable) for stored in entries)
        named = ", ".join(reason for reason, _ in reasons.most_common())
        return Event(entries, entries[0], f"nothing visible ({named})", [])
    typical = _most_typical(captioned)
    seen = Counter(tag.name for stored in captioned for tag in stored.sure_tags)
    tags = [name for name, count in seen.most_common(_TAGS) if count >= _TAG_SHARE * len(captioned)]
    return Event(entries, typical, typical.caption or "", tags)


def _most_typical(entries: Sequence[StoredEntry]) -> StoredEntry:
    """What many frames agree on is rarely a mistake. The wearer's own words come first."""
    words = [terms_of(stored.caption or "") for stored in entries]
    support = Counter(word for said in words for word in said)

    def merit(place: int) -> tuple[bool, float]:
        stored, said = entries[place], words[place]
        agreement = sum(support[word] for word in said) / math.sqrt(len(said) or 1)
        description = stored.entry.description
        confidence = description.caption.confidence if description else 1
        return stored.corrected_caption is not None, agreement * (1 + confidence)

    return entries[max(range(len(entries)), key=merit)]
