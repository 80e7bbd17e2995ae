"""Whether a rule keeps a photo. A miss destroys the photo, so any one sign is enough."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lifelog_search.index.stored import StoredEntry
from lifelog_search.query.words import stems
from lifelog_search.retention.ledger import Rule
from lifelog_search.retention.state import KeptBy


@dataclass(frozen=True)
class Thresholds:
    tag: float = 0.05
    """The score from which a tag counts."""
    likeness: float = -0.04
    """The rule's cosine with the photo, less the photo's baseline."""


THRESHOLDS = Thresholds()


def prompt(rule: Rule) -> str:
    """What the encoder is asked to place among the photos."""
    return f"a photo of {rule.text}"


class Matcher:
    """A wearer's rules, for the photos of one vector space."""

    def __init__(
        self,
        rules: Sequence[Rule],
        vectors: Mapping[str, NDArray[np.float32]],
        thresholds: Thresholds = THRESHOLDS,
    ) -> None:
        """`vectors` is by rule id. A rule that has none in this space matches by words alone."""
        self._thresholds = thresholds
        self._worded = [(rule, _terms(rule.text)) for rule in rules]
        self._placed = [rule for rule in rules if rule.id in vectors]
        self._matrix = np.array([vectors[rule.id] for rule in self._placed], np.float32)

    def match(self, stored: StoredEntry) -> KeptBy | None:
        """The rule with the plainest evidence: the caption, then tags, then likeness."""
        return self._by_words(stored) or self._by_likeness(stored)

    def _by_words(self, stored: StoredEntry) -> KeptBy | None:
        said = _terms(stored.caption or "")
        tags = [tag for tag in stored.tags if tag.score >= self._thresholds.tag]
        seen = said.union(*(_terms(tag.name) for tag in tags))
        found = [(rule, terms - said) for rule, terms in self._worded if terms <= seen]
        if not found:
            return None
        rule, tagged = min(found, key=lambda pair: len(pair[1]))
        if not tagged:
            return KeptBy(rule.id, rule.text, "the caption names it")
        best = {next(tag for tag in tags if term in _terms(tag.name)) for term in tagged}
        names = ", ".join(f"{tag.name} ({tag.score:.2f})" for tag in tags if tag in best)
        return KeptBy(rule.id, rule.text, f"tagged {names}")

    def _by_likeness(self, stored: StoredEntry) -> KeptBy | None:
        if not self._placed or stored.entry.description is None:
            return None
        vector = stored.entry.description.vector
        cosines = self._matrix @ vector.values
        best = int(cosines.argmax())
        if cosines[best] - vector.baseline < self._thresholds.likeness:
            return None
        rule = self._placed[best]
        return KeptBy(rule.id, rule.text, f"the photo looks like it (cosine {cosines[best]:.2f})")


@lru_cache(maxsize=1 << 14)
def _terms(text: str) -> frozenset[str]:
    return frozenset(stems(text))
