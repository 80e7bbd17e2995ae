"""Keeps a caption to what the photo supports. Once the pixels are gone, nobody can check it."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Tag
from lifelog.models.odds import probability
from lifelog.models.vocabulary import END, MARKS, Vocabulary
from lifelog.models.words import GENDER_AND_AGE, words_of

RULED_OUT = 1e4
UNLIKELY = 0.05
MIN_CONFIDENCE = 0.1
SEEN_TAG = 0.3
SURE_TAG = 0.6
NOTHING_SURE = "an unclear view"
# COCO's captions sometimes guess at a stranger's origin, faith, health or worth. Ours never do.
NEVER_SAID = words_of(
    """asian african indian chinese japanese mexican hispanic caucasian oriental ethnic muslim
    jewish fat obese overweight chubby skinny pregnant disabled handicapped homeless ugly sexy"""
)


def barred_pairs(vocabulary: Vocabulary) -> frozenset[tuple[int, int]]:
    """A colour is fine for a dog or a shirt, but not for a person."""
    colours = vocabulary.encode(["black", "white", "brown"])
    return frozenset(product(colours, vocabulary.encode([*GENDER_AND_AGE, "person", "people"])))


class Grounding:
    """Judges words by their support: the chance that people describing the photo use them."""

    def __init__(
        self, vocabulary: Vocabulary, support_odds: NDArray[np.float32], tags: Sequence[Tag]
    ) -> None:
        self._vocabulary = vocabulary
        self._things = vocabulary.things
        seen = {tag.name for tag in tags if tag.score >= SEEN_TAG}
        self._only_a_hand = "hand" in seen and seen.isdisjoint(GENDER_AND_AGE)
        self._support = probability(support_odds)

    def penalties(self, grounded: bool) -> NDArray[np.float32]:
        """What each word costs in the beam search, beyond its log probability."""
        penalties = np.zeros_like(self._support)
        if grounded:
            penalties[self._things & (self._support < UNLIKELY)] = RULED_OUT
        if grounded and self._only_a_hand:
            penalties[self._vocabulary.encode(GENDER_AND_AGE)] = RULED_OUT
        penalties[self._vocabulary.encode(NEVER_SAID)] = RULED_OUT
        penalties[: len(MARKS)] = RULED_OUT
        penalties[END] = 0
        return penalties

    def confidence(self, sentence: Sequence[int]) -> float:
        """A caption is as sure as the least sure thing that it names."""
        return min((float(self._support[w]) for w in sentence if self._things[w]), default=0.0)


def plain_statement(tags: Sequence[Tag]) -> tuple[str, float]:
    """What can be said, and how surely, when no sentence can be trusted."""
    sure: list[Tag] = []
    for tag in sorted(tags, key=lambda tag: -tag.score):
        said = {word for other in sure for word in other.name.split()}
        if (
            tag.score >= SURE_TAG
            and said.isdisjoint(tag.name.split())
            and tag.name not in GENDER_AND_AGE
        ):
            sure.append(tag)
    if not sure:
        return NOTHING_SURE, 0.0
    return f"in view: {', '.join(tag.name for tag in sure[:3])}", sure[:3][-1].score
