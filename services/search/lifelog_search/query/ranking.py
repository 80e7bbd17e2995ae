"""How well an entry answers a query, and whether it does at all.

A score reads only the query and the entry. With no statistics of the log in it, it tells nothing
of other wearers, is the same on either index, and holds still while an app pages through.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from lifelog.domain import Vector
from lifelog_search.index.probe import Probe
from lifelog_search.index.stored import SURE_TAG, StoredEntry
from lifelog_search.query.words import stems, words

MAX_TERMS = 32


@dataclass(frozen=True)
class Weights:
    """In units of cosine. `benchmarks/search_quality.py` measures what they give."""

    caption: float = 0.03
    """For all of the query's words in the caption."""
    tags: float = 0.06
    """For all of them in tags that are certain."""
    threshold: float = 0.01
    """The least that an entry must reach to be a match, unless it has every word."""
    spread: float = 0.03
    """How far past the threshold the odds that a score shows grow by a factor of e."""
    likeness: float = 0.7
    """The least cosine between similar photos."""


WEIGHTS = Weights()


class Ranking(Protocol):
    @property
    def probe(self) -> Probe: ...

    def score(self, stored: StoredEntry) -> float | None:
        """From 0 to 1, or None for an entry that is no match."""


class TextRanking:
    def __init__(self, text: str, vector: Vector | None, weights: Weights = WEIGHTS) -> None:
        terms = list(dict.fromkeys(stems(text)))[:MAX_TERMS]
        self._terms = frozenset(terms)
        self._vector = vector
        self._weights = weights
        self.probe = Probe.for_text(terms, vector)

    def score(self, stored: StoredEntry) -> float | None:
        weights, wanted = self._weights, len(self._terms)
        in_caption = self._terms & _terms_of(stored.caption or "")
        in_tags: dict[str, float] = {}
        for tag in stored.tags:
            for term in self._terms & _terms_of(tag.name):
                in_tags[term] = max(tag.score, in_tags.get(term, 0))
        found = len(in_caption.union(term for term in in_tags if in_tags[term] >= SURE_TAG))
        evidence = (
            weights.caption * len(in_caption) + weights.tags * math.fsum(in_tags.values())
        ) / wanted

        if pair := _comparable(self._vector, stored):
            query, photo = pair
            evidence += float(query.values @ photo.values) - photo.baseline - weights.threshold
            matches = found == wanted or evidence >= 0
        else:
            matches = found > wanted / 2
        return (1 + math.tanh(evidence / weights.spread / 2)) / 2 if matches else None

    def highlights(self, stored: StoredEntry) -> list[tuple[int, int]]:
        return [(w.start, w.end) for w in words(stored.caption or "") if w.stem in self._terms]

    def matched_tags(self, stored: StoredEntry) -> list[str]:
        return [tag.name for tag in stored.sure_tags if self._terms & _terms_of(tag.name)]


class PhotoRanking:
    def __init__(self, vector: Vector, leave_out: str | None) -> None:
        self._vector = vector
        self._leave_out = leave_out
        self.probe = Probe.for_photo(vector)

    def score(self, stored: StoredEntry) -> float | None:
        pair = _comparable(self._vector, stored)
        if pair is None or stored.entry.id == self._leave_out:
            return None
        cosine = float(pair[0].values @ pair[1].values)
        return min(cosine, 1.0) if cosine >= WEIGHTS.likeness else None


def _comparable(vector: Vector | None, stored: StoredEntry) -> tuple[Vector, Vector] | None:
    photo = stored.entry.description.vector if stored.entry.description else None
    if vector and photo and (photo.space, len(photo.values)) == (vector.space, len(vector.values)):
        return vector, photo
    return None


@lru_cache(maxsize=1 << 15)  # the same tags and captions recur all day
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(stems(text))
