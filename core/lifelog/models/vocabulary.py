"""The words that a captioner knows."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lifelog.models.words import MAX_TAG_WORDS, base_forms, tag_words, words_of

MARKS = ("<null>", "<start>", "<end>", "<unknown>")
NULL, START, END, UNKNOWN = range(len(MARKS))

# A sentence that ends on one of these has stopped in the middle.
DANGLING = frozenset(
    words_of(
        """a an the and or but of in on at to with for from by as into onto near next over under is
        are was were be has have that which who while his her its their some other's very two three
        several each this it's beside behind above below along through across against atop between
        holding wearing front"""
    )
)


class Vocabulary:
    """Each line is a word, then ` *` if the word names a thing that could be there or not."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.words = [line.removesuffix(" *") for line in lines]
        self.things = np.array([line.endswith(" *") for line in lines])
        self.ids = {word: id for id, word in enumerate(self.words)}
        self.dangling = frozenset(self.ids[word] for word in DANGLING & self.ids.keys())

    @classmethod
    def of(cls, words: Iterable[str], things: Iterable[str] = ()) -> Self:
        marked = set(things)
        return cls([*MARKS, *(f"{word} *" if word in marked else word for word in words)])

    def __len__(self) -> int:
        return len(self.words)

    def singulars(self) -> dict[int, str]:
        """For each word that names a thing, its singular, or itself if we know none."""
        return {
            id: next((form for form in reversed(base_forms(word)) if form in self.ids), word)
            for id, word in enumerate(self.words)
            if self.things[id]
        }

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[id] for id in ids)

    def encode_tags(
        self, tags: Iterable[tuple[str, float]]
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The tags' words and scores, padded to 23. A word that we cannot say counts as padding."""
        ids, scores = np.full(MAX_TAG_WORDS, NULL, np.int64), np.zeros(MAX_TAG_WORDS, np.float32)
        for place, (word, score) in enumerate(tag_words(tags).items()):
            if word in self.ids:
                ids[place], scores[place] = self.ids[word], score
        return ids, scores
