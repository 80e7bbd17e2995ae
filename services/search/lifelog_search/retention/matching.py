"""Whether a rule keeps a photo. A miss destroys the photo, so any one sign is enough."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lifelog_search.index.stored import StoredEntry
from lifelog_search.query.words import terms_of, words
from lifelog_search.retention.ledger import Rule
from lifelog_search.retention.state import KeptBy

# Chosen on COCO and wearable photos that are in neither the training nor the benchmark.
TAG_SCORE = 0.1
LIKENESS = -0.06
"""The rule's cosine with the photo, less the photo's baseline."""
PARTIAL_LIKENESS = -0.075
"""Enough when one of the rule's words is surely there, as "dog" is for "my dog Rex"."""

# "Dogs and cats" nearly always means either, and reading it as both would destroy photos.
_ALTERNATIVES = re.compile(r"[,;/&]|\b(?:and|or)\b", re.IGNORECASE)
_FILLER = terms_of(
    "all always anything anytime every everything keep moment something time whenever"
)


def prompt(rule: Rule) -> str:
    """Without "my" and its like, which shift every cosine by more than the thresholds allow."""
    terms = _rule_terms(rule.text)
    named = (rule.text[word.start : word.end] for word in words(rule.text) if word.stem in terms)
    return f"a photo of {' '.join(named)}"


class Matcher:
    """A wearer's rules, for the photos of one vector space."""

    def __init__(self, rules: Sequence[Rule], vectors: Mapping[str, NDArray[np.float32]]) -> None:
        """`vectors` is by rule id. A rule that has none in this space matches by words alone."""
        self._worded = [
            (rule, terms)
            for rule in rules
            for part in _ALTERNATIVES.split(rule.text)
            if (terms := terms_of(part) & _rule_terms(rule.text))
        ]
        self._placed = [rule for rule in rules if rule.id in vectors]
        self._matrix = np.array([vectors[rule.id] for rule in self._placed], np.float32)

    def match(self, stored: StoredEntry) -> KeptBy | None:
        """The rule with the plainest evidence: the caption, then tags, then likeness."""
        said = terms_of(stored.caption or "")
        return self._by_words(stored, said) or self._by_likeness(stored, said)

    def _by_words(self, stored: StoredEntry, said: frozenset[str]) -> KeptBy | None:
        tags = [tag for tag in stored.tags if tag.score >= TAG_SCORE]
        seen = said.union(*(terms_of(tag.name) for tag in tags))
        found = [(rule, terms - said) for rule, terms in self._worded if terms <= seen]
        if not found:
            return None
        rule, tagged = min(found, key=lambda pair: len(pair[1]))
        if not tagged:
            return KeptBy(rule.id, rule.text, "the caption names it")
        best = {next(tag for tag in tags if term in terms_of(tag.name)) for term in tagged}
        names = ", ".join(f"{tag.name} ({tag.score:.2f})" for tag in tags if tag in best)
        return KeptBy(rule.id, rule.text, f"tagged {names}")

    def _by_likeness(self, stored: StoredEntry, said: frozenset[str]) -> KeptBy | None:
        if not self._placed or stored.entry.description is None:
            return None
        vector = stored.entry.description.vector
        likeness = self._matrix @ vector.values - vector.baseline
        if likeness.max() < PARTIAL_LIKENESS:
            return None
        sure = said.union(*(terms_of(tag.name) for tag in stored.sure_tags))
        for place in np.argsort(-likeness):
            rule = self._placed[place]
            if likeness[place] >= LIKENESS:
                return KeptBy(rule.id, rule.text, "the photo looks like it")
            if likeness[place] < PARTIAL_LIKENESS:
                break
            if sure & _rule_terms(rule.text):
                return KeptBy(rule.id, rule.text, "part of it is there, and the photo comes close")
        return None


def _rule_terms(text: str) -> frozenset[str]:
    return terms_of(text) - _FILLER or terms_of(text)
