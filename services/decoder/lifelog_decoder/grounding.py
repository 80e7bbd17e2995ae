"""Keeps a caption to what the photo supports. Once the pixels are gone, nobody can check it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Tag
from lifelog.models.vocabulary import END, MARKS, Vocabulary

RULED_OUT = 1e4
UNLIKELY = 0.05
MIN_CONFIDENCE = 0.1
SURE_TAG = 0.3
NOTHING_SURE = "an unclear view"


class Grounding:
    """Judges words by their support: the chance that a person describing the photo would use them."""

    def __init__(self, vocabulary: Vocabulary, support_odds: NDArray[np.float32]) -> None:
        self._things = vocabulary.things
        self._support = (1 + np.tanh(support_odds / 2)) / 2

    def penalties(self, grounded: bool) -> NDArray[np.float32]:
        """What each word costs in the beam search, beyond its log probability."""
        penalties = np.float32(RULED_OUT * grounded) * (self._things & (self._support < UNLIKELY))
        penalties[: len(MARKS)] = RULED_OUT
        penalties[END] = 0
        return penalties

    def confidence(self, sentence: Sequence[int]) -> float:
        """A caption is as sure as the least sure thing that it names."""
        return min((float(self._support[w]) for w in sentence if self._things[w]), default=0.0)


def plain_statement(tags: Sequence[Tag]) -> tuple[str, float]:
    """What can be said, and how surely, when no sentence can be trusted."""
    best = max(tags, key=lambda tag: tag.score, default=None)
    if best is None or best.score < SURE_TAG:
        return NOTHING_SURE, 0.0
    return f"a view that shows {best.name}", best.score
