"""How good a sentence is, for self-critical training: CIDEr-D, less a price for invented things.

The standard scorer would count its n-gram frequencies anew in every batch, and is slow for it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from lifelog.models.vocabulary import END, Vocabulary

Sentence = tuple[int, ...]

INVENTION_PRICE = 0.15
ORDERS = range(1, 5)
_Weighted = tuple[dict[Sentence, float], list[float], int]  # n-grams, their norms by n, length


def _grams(sentence: Sentence) -> list[Sentence]:
    # The end counts as a word, or stopping after "with a" would score as well as finishing.
    words = (*sentence, END)
    return [words[at : at + n] for n in ORDERS for at in range(len(words) - n + 1)]


class Reward:
    def __init__(self, references: Iterable[Sequence[Sentence]], vocabulary: Vocabulary) -> None:
        photos = 0
        seen: Counter[Sentence] = Counter()
        for group in references:
            photos += 1
            seen.update({gram for sentence in group for gram in _grams(sentence)})
        self._rarest = math.log(max(photos, 1))
        self._rarity = {gram: self._rarest - math.log(n) for gram, n in seen.items() if n > 1}
        self._things = {word: vocabulary.ids[one] for word, one in vocabulary.singulars().items()}

    def __call__(
        self, sentences: Sequence[Sentence], references: Sequence[Sentence]
    ) -> list[float]:
        targets = [self._weighted(reference) for reference in references]
        there = {self._things.get(word) for reference in references for word in reference}
        rewards = []
        for sentence in sentences:
            weighted = self._weighted(sentence)
            cider = 10 * sum(_likeness(weighted, target) for target in targets) / len(targets)
            invented = {self._things[word] for word in sentence if word in self._things} - there
            rewards.append(cider - INVENTION_PRICE * len(invented))
        return rewards

    def agreement(self, group: Sequence[Sentence]) -> list[float]:
        """How like the rest of the group each sentence is."""
        weighted = [self._weighted(sentence) for sentence in group]
        return [sum(_likeness(a, b) for b in weighted if b is not a) for a in weighted]

    def _weighted(self, sentence: Sentence) -> _Weighted:
        counts = Counter(_grams(sentence))
        grams = {gram: n * self._rarity.get(gram, self._rarest) for gram, n in counts.items()}
        squares = [1e-12 for _ in ORDERS]
        for gram, weight in grams.items():
            squares[len(gram) - 1] += weight * weight
        return grams, [math.sqrt(square) for square in squares], len(sentence)


def _likeness(ours: _Weighted, theirs: _Weighted) -> float:
    (grams, norms, length), (their_grams, their_norms, their_length) = ours, theirs
    total = 0.0
    for gram in grams.keys() & their_grams.keys():
        n, weight = len(gram) - 1, their_grams[gram]
        total += min(grams[gram], weight) * weight / (norms[n] * their_norms[n])
    return total / len(ORDERS) * math.exp(-((length - their_length) ** 2) / 72)
