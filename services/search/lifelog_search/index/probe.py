"""The first pass of a search: a cheap whole-number score that both indexes compute alike.

A year of vectors is too much to read for each query, so each also has a code: the sign of each
of its values. A query is the signs of its larger values, and the two are compared by counting
bits. The best few hundred entries then get their true score from `query.ranking`.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from lifelog.domain import Vector
from lifelog_search.index.stored import StoredEntry


class Rank(NamedTuple):
    """Higher is better. Among equals, the newer entry comes first."""

    rough: int
    capture_time: datetime
    id: str


class Candidate(NamedTuple):
    rough: int
    stored: StoredEntry

    @property
    def rank(self) -> Rank:
        return Rank(self.rough, *self.stored.position)


@dataclass(frozen=True)
class Probe:
    """Reaches the entries that have one of the terms, or a vector in the same space."""

    terms: tuple[str, ...]
    vector: Vector | None
