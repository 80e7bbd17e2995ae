"""The first pass of a search: a cheap whole-number score that both indexes compute alike.

A year of vectors is too much to read for each query, so each also has a code: the signs of its
values. A query is the signs of its larger values, and the two are compared by counting bits.
The best few hundred entries then get their true score from `query.ranking`.

    rough = points for each term found + ALL_TERMS if all were
          + (in the probe's space) SAME_SPACE - differing bits - baseline points
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Vector
from lifelog_search.index.stored import StoredEntry

CODE_BITS = 1024
TEXT_BITS = 512  # a text's smaller values add more noise than they tell

# One point is one bit. The exchange rate is the one that shortlisted best on COCO training photos.
POINTS_PER_COSINE = 400
TERM_POINTS = 48  # shared among the terms
SAME_SPACE = 2048  # keeps every score above zero, as Elasticsearch demands
ALL_TERMS = 4096  # outweighs the rest, so paging reaches every entry that has all the words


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

    terms: tuple[str, ...] = ()
    space: str | None = None
    code: bytes = b""
    mask: bytes = b""  # the bits that count
    less_baseline: bool = False

    @classmethod
    def for_text(cls, terms: Sequence[str], vector: Vector | None) -> Self:
        if vector is None:
            return cls(tuple(terms))
        sizes = np.abs(vector.values[:CODE_BITS])
        mask = _packed(sizes >= np.sort(sizes)[-TEXT_BITS:][0])
        return cls(tuple(terms), vector.space, code_of(vector), mask, less_baseline=True)

    @classmethod
    def for_photo(cls, vector: Vector) -> Self:
        return cls((), vector.space, code_of(vector), b"\xff" * (CODE_BITS // 8))

    @property
    def points_per_term(self) -> int:
        return max(1, TERM_POINTS // max(1, len(self.terms)))


def code_of(vector: Vector) -> bytes:
    return _packed(vector.values[:CODE_BITS] > 0)


def baseline_points(vector: Vector) -> int:
    return round(min(max(vector.baseline, -1), 1) * POINTS_PER_COSINE)


def _packed(bits: NDArray[np.bool_]) -> bytes:
    return np.packbits(bits).tobytes().ljust(CODE_BITS // 8, b"\0")
