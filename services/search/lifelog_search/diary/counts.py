"""Where the time went: how many entries showed each thing and activity."""

import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterable
from dataclasses import dataclass, field
from datetime import date

from lifelog_search.index.stored import StoredEntry
from lifelog_search.query.words import stems

# A vowel must come before the ending, which rules out "ring", "king", "string" and their like.
# The look-ahead rules out things that are named for an activity, such as a cutting board.
_ING_WORD = re.compile(
    r"""\b[a-z]*[aeiouy][a-z]*ing\b
    (?!\ (?:bag|board|bowl|cart|chair|machine|mall|pan|pin|pool|room|wheel)s?\b)""",
    re.VERBOSE,
)
# Captions say these of laptops and vases as readily as of people.
_POSTURES = frozenset({"laying", "leaning", "lying", "resting", "sitting", "standing"})
_PEOPLE = frozenset(
    stems("baby boy child couple crowd girl guy kid lady man person player someone woman")
)
_NOT_ACTIVITIES = frozenset(
    """amazing anything awning bedding being building ceiling clearing clothing containing crossing
    dining dressing duckling dumpling during earring evening everything facing featuring filling
    flooring frosting glowing hanging having herring icing including interesting landing leading
    lighting living matching morning nothing opening overlooking painting parking pudding railing
    scaffolding seating setting shelving showing sibling siding something stuffing surrounding
    topping vending wedding""".split()  # noqa: SIM905
)


@dataclass
class Bucket:
    entries: int = 0
    unusable: int = 0
    tags: Counter[str] = field(default_factory=Counter)
    activities: Counter[str] = field(default_factory=Counter)


async def count(
    entries: AsyncIterable[StoredEntry], *, by_hour: bool
) -> dict[tuple[date, int | None], Bucket]:
    buckets: dict[tuple[date, int | None], Bucket] = defaultdict(Bucket)
    async for stored in entries:
        moment = stored.entry.capture_time
        bucket = buckets[moment.date(), moment.hour if by_hour else None]
        names = [tag.name for tag in stored.sure_tags]
        bucket.entries += 1
        bucket.unusable += stored.entry.unusable is not None
        bucket.tags.update(names)
        bucket.activities.update(activities(", ".join([stored.caption or "", *names])))
    return dict(sorted(buckets.items()))


def activities(text: str) -> list[str]:
    found = set(_ING_WORD.findall(text.lower())) - _NOT_ACTIVITIES
    if found & _POSTURES and _PEOPLE.isdisjoint(stems(text)):
        found -= _POSTURES
    return sorted(found)
