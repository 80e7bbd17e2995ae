"""Where the captioner looked as it wrote a sentence: paper 1's figure of attention."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Attention, Tag
from lifelog.models.vocabulary import START, Vocabulary
from lifelog.models.words import tag_words, words_of
from lifelog.runtimes.cpu import Network


def explain_sentence(
    step: Network,
    beams: NDArray[Any],
    memory: Sequence[NDArray[Any]],
    vocabulary: Vocabulary,
    sentence: Sequence[int],
    tags: Sequence[Tag],
) -> Iterator[Attention]:
    """Read the sentence back through the network, so that the search need keep nothing for it.

    `beams` holds the first state for each beam that the network steps. All read the same words.
    """
    states, batched = beams[None], [part[None] for part in memory]
    for last, word in zip((START, *sentence), sentence, strict=False):
        _, _, states, *attention = step(np.full((1, len(beams)), last), states, *batched)
        if not attention:
            return
        to_words, to_regions = (part[0, 0].tolist() for part in attention)
        yield Attention(vocabulary.words[word], tuple(to_regions), _by_tag(to_words, tags))


def _by_tag(shares: Sequence[float], tags: Sequence[Tag]) -> tuple[Tag, ...]:
    """The decoder attends to words. Each word's share goes to the best tag that holds it."""
    unclaimed = dict(zip(tag_words((t.name, t.score) for t in tags), shares, strict=False))
    weighed = [
        Tag(tag.name, sum(unclaimed.pop(word, 0.0) for word in words_of(tag.name)), tag.box)
        for tag in sorted(tags, key=lambda tag: -tag.score)
    ]
    return tuple(sorted((tag for tag in weighed if tag.score), key=lambda tag: -tag.score))
