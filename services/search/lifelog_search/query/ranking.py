"""How well an entry answers a query, and whether it does at all.

A score reads only the query and the entry. With no statistics of the log in it, it tells nothing
of other wearers, is the same on either index, and holds still while an app pages through.
"""

import math
from typing import Protocol

from lifelog.domain import Vector
from lifelog_search.index.probe import Probe
from lifelog_search.index.stored import WORDED_TAG, StoredEntry
from lifelog_search.query.words import stems, terms_of, words

MAX_TERMS = 32

# In units of cosine. Chosen on COCO training photos that the models had not seen, and on
# `benchmarks/queries/highlights.toml`.
CAPTION_WEIGHT = 0.025  # for all of the query's words in the caption
TAG_WEIGHT = 0.06  # for all of them in tags that are certain
THRESHOLD = -0.03  # the least that makes a match, for an entry that lacks some of the words
SPREAD = 0.03  # a step that multiplies the odds that a score shows by e
LIKENESS = 0.7  # the least cosine between similar photos


def prompt(text: str) -> str:
    """What the encoder is asked to place: "where did I see my dog?" is "a photo of a dog."

    Photos' baselines come from texts of this form, so the threshold holds best for it.
    """
    found = list(words(text))
    return f"a photo of a {text[found[0].start : found[-1].end]}."


class Ranking(Protocol):
    @property
    def probe(self) -> Probe: ...

    def score(self, stored: StoredEntry) -> float | None:
        """From 0 to 1, or None for an entry that is no match."""


class TextRanking:
    def __init__(self, text: str, vector: Vector | None) -> None:
        terms = list(dict.fromkeys(stems(text)))[:MAX_TERMS]
        self._terms = frozenset(terms)
        self._vector = vector
        self.probe = Probe.for_text(terms, vector)

    def score(self, stored: StoredEntry) -> float | None:
        wanted = len(self._terms)
        in_caption = self._terms & terms_of(stored.caption or "")
        in_tags: dict[str, float] = {}
        for tag in stored.tags:
            for term in self._terms & terms_of(tag.name):
                in_tags[term] = max(tag.score, in_tags.get(term, 0))
        found = len(in_caption.union(term for term in in_tags if in_tags[term] >= WORDED_TAG))
        # Roots, because even a tag near the end of the list says much about which photo is meant.
        tagged = math.fsum(map(math.sqrt, in_tags.values()))
        evidence = (CAPTION_WEIGHT * len(in_caption) + TAG_WEIGHT * tagged) / wanted

        if pair := _comparable(self._vector, stored):
            query, photo = pair
            evidence += float(query.values @ photo.values) - photo.baseline - THRESHOLD
            matches = found == wanted or evidence >= 0
        else:
            matches = found > wanted / 2
        return (1 + math.tanh(evidence / SPREAD / 2)) / 2 if matches else None

    def highlights(self, stored: StoredEntry) -> list[tuple[int, int]]:
        return [(w.start, w.end) for w in words(stored.caption or "") if w.stem in self._terms]

    def matched_tags(self, stored: StoredEntry) -> list[str]:
        return [tag.name for tag in stored.sure_tags if self._terms & terms_of(tag.name)]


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
        return min(cosine, 1.0) if cosine >= LIKENESS else None


def _comparable(vector: Vector | None, stored: StoredEntry) -> tuple[Vector, Vector] | None:
    photo = stored.entry.description.vector if stored.entry.description else None
    if vector and photo and (photo.space, len(photo.values)) == (vector.space, len(vector.values)):
        return vector, photo
    return None
