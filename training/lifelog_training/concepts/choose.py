"""Chooses the concepts from WordNet and from the words that captions use."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from lifelog.models.tokens import TextReader
from lifelog.models.words import base_forms, words_of
from lifelog_training.concepts.mentions import mentions
from lifelog_training.concepts.wordnet import Synset, WordNet

SIZE = 9120
OFTEN = 12  # mentions in captions that show a word to be visual, whatever its main sense
_AFTER_AN_ARTICLE = re.compile(r"\b(?:an?|the) ([a-z]+) ([a-z]+) ?([a-z]*)")
POLICY = tomllib.loads(Path(__file__).with_name("policy.toml").read_text())


def listed(section: str, key: str) -> list[str]:
    return [name.strip() for name in POLICY[section][key].split(",")]


class _Chooser:
    def __init__(self, wordnet: WordNet, captions: Sequence[str]) -> None:
        self._wordnet = wordnet
        self._captions = captions
        self._reader = TextReader()
        self._said = Counter(name for text in captions for name in mentions(text, wordnet.senses))
        self._weights = {wordnet.sense(root): weight for root, weight in POLICY["roots"].items()}
        self._barred_roots = set(map(wordnet.sense, POLICY["excluded"]["roots"]))
        self._barred_usages = set(map(wordnet.sense, POLICY["excluded"]["usages"]))
        self._sensitive = set(listed("excluded", "sensitive"))
        self._barred = self._sensitive.union(listed("excluded", "vague"))

    def nouns(self) -> list[list[str]]:
        """Each visible sense's names, the most used first, and so the senses too."""
        names: dict[str, list[tuple[float, str]]] = {}
        for name in self._wordnet.senses:
            if sense := self._visible_sense(name):
                weight = self._weight(sense) or 0.0
                names.setdefault(sense.id, []).append((self._commonness(name) + weight, name))
        ranked = sorted((sorted(scored, reverse=True) for scored in names.values()), reverse=True)
        return [[name for _, name in scored] for scored in ranked]

    def activities(self) -> list[str]:
        said = Counter(word for text in self._captions for word in words_of(text))
        return [
            word
            for word, count in said.most_common()
            if count >= 2 * OFTEN and word.endswith("ing") and word not in self._barred
            if {word[:-3], f"{word[:-3]}e", word[:-4]} & self._wordnet.verbs
        ]

    def compounds(self, nouns: Collection[str]) -> list[str]:
        """Pairs such as "train station", which captions use as a whole noun phrase."""
        pairs = Counter(
            f"{first} {head}"
            for text in self._captions
            for first, head, after in _AFTER_AN_ARTICLE.findall(text.lower())
            if first in nouns and head in nouns and after not in nouns
            if self._is_mostly_a_noun(head) and not head.endswith("ing")
            if first + head not in self._wordnet.senses
        )
        return [
            pair for pair, n in pairs.most_common() if n >= OFTEN / 2 and pair not in self._barred
        ]

    def _is_mostly_a_noun(self, name: str) -> bool:
        return self._wordnet.other_uses[name] <= 2 * self._wordnet.noun_uses[name] + 1

    def _visible_sense(self, name: str) -> Synset | None:
        senses = self._wordnet.senses[name]
        often = self._said[name] >= OFTEN
        if (
            not re.fullmatch(r"[a-z]{3,}([ -][a-z]{2,}){0,2}", name)
            or name in self._barred
            or self._sensitive.intersection(name.split())
            or not (self._is_mostly_a_noun(name) or (often and self._said[name] > 100))
            or (not often and any(self._barred_usages.intersection(s.usages) for s in senses))
            or (senses[0].category == 18 and not self._said[name] > 100)
        ):
            return None
        for sense in senses[: 4 if often else 1]:
            if self._is_barred(sense):
                return None
            if name in sense.names and not sense.is_instance and self._weight(sense) is not None:
                return sense
        return None

    def _is_barred(self, sense: Synset) -> bool:
        ancestry = self._wordnet.ancestry(sense.id)
        marks = any(word in sense.gloss.lower() for word in POLICY["excluded"]["worn_by"])
        worn = self._wordnet.sense("covering.2") in ancestry
        named = (
            sense.names[0] in self._sensitive and self._wordnet.senses[sense.names[0]][0] == sense
        )
        return bool(ancestry & self._barred_roots) or (marks and worn) or named

    def _weight(self, sense: Synset) -> float | None:
        roots = self._wordnet.ancestry(sense.id) & self._weights.keys()
        return max((self._weights[root] for root in roots), default=None)

    def _commonness(self, name: str) -> float:
        # CLIP numbers its tokens from the most frequent on the web, and splits rare words.
        tokens = self._reader.tokens(name)[1:-1]
        rarity = sum(math.log(1 + token / 2000) for token in tokens) + len(tokens)
        rarity += 3 * (len(tokens) - len(name.split()))
        return (
            2 * math.log1p(self._said[name])
            + math.log1p(self._wordnet.noun_uses[name])
            - rarity / 2
        )


def choose(wordnet: WordNet, captions: Sequence[str], classes: Iterable[str]) -> list[list[str]]:
    """Each concept as its name followed by its synonyms, the everyday ones first."""
    chooser = _Chooser(wordnet, captions)
    nouns = chooser.nouns()
    synonyms = {name: names for names in nouns for name in names}
    wanted = dict.fromkeys(
        [*sorted(classes), *listed("included", "people"), *listed("included", "everyday")]
    )
    firsts = [names[0] for names in nouns]
    from_captions = [*chooser.activities(), *chooser.compounds(synonyms)]
    concepts: list[list[str]] = []
    taken: set[str] = set()
    for name in [*wanted, *firsts[:1500], *from_captions, *firsts[1500:]]:
        if name in taken or (name not in wanted and taken.intersection(base_forms(name))):
            continue
        others = [n for n in synonyms.get(name, ()) if n != name and n not in wanted]
        concepts.append([name, *(other for other in others if other not in taken)])
        taken.update(concepts[-1])
    return concepts[:SIZE]
