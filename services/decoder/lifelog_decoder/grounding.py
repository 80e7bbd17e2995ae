"""Keeps a caption to what the photo supports. Once the pixels are gone, nobody can check it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import product, takewhile

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Tag
from lifelog.models.odds import probability
from lifelog.models.vocabulary import END, MARKS, Vocabulary
from lifelog.models.words import GENDER_AND_AGE, base_forms, words_of
from lifelog_decoder.beam_search import Rules

RULED_OUT = 1e4
DOUBTED = 2.5  # in log probability
MIN_SUPPORT = 0.35
MIN_OBJECT_SUPPORT = 0.68
WORN_OBJECT_SUPPORT = 0.8
WORN_VIEW = 0.15
SURE_TAG = 0.6
NOTHING_SURE = "an unclear view"
# A sentence may end on a thing, on one of these, or on a deed that needs no object.
GOOD_ENDS = words_of(
    """other together air ground day night area picture pictures outside it himself herself lot
    background surface display trick parked"""
)
# And on one of these, if the captioner ended it there itself.
OWN_ENDS = words_of(
    "top side out down place case lines object structure log logs corner dark distance"
)
UNFINISHED_DEEDS = words_of(
    "being doing during getting going having making putting taking trying using"
)
# COCO's photos were picked for holding these, so a model trained on them expects them everywhere.
OVERSAID = words_of(
    """bicycle bike car motorcycle airplane plane jet bus train truck boat traffic hydrant meter
    bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella purse tie
    suitcase frisbee ski snowboard ball kite bat glove skateboard surfboard racket bottle cup fork
    knife spoon bowl banana apple sandwich orange broccoli carrot pizza donut doughnut cake chair
    couch sofa bed toilet tv television laptop mouse remote keyboard phone cellphone microwave oven
    stove sink refrigerator fridge book clock vase scissors toothbrush"""
)
# COCO's captions sometimes guess at a stranger's origin, faith, health or worth. Ours never do.
NEVER_SAID = words_of(
    """asian african indian chinese japanese mexican hispanic caucasian oriental ethnic muslim
    jewish fat obese overweight chubby skinny pregnant disabled handicapped homeless ugly sexy"""
)


def search_rules(vocabulary: Vocabulary, width: int, gamma: float) -> Rules:
    """Among the barred pairs are a colour before a person, and the wrong one of "a" and "an"."""
    colours = vocabulary.encode(["black", "white", "brown"])
    people = vocabulary.encode([*GENDER_AND_AGE, "person", "people"])
    vowels = [word for word in vocabulary.words if re.match("[aei]|o(?!ne$)|um", word)]
    consonants = [word for word in vocabulary.words if re.match("[b-df-gj-np-tvwyz]..", word)]
    barred = {
        *product(colours, people),
        *product(vocabulary.encode(["a"]), vocabulary.encode(vowels)),
        *product(vocabulary.encode(["an"]), vocabulary.encode(consonants)),
    }
    things = vocabulary.singulars()
    return Rules(width, gamma, dangling=vocabulary.dangling, barred=barred, things=things)


class _Tables:
    """What is the same for every photo."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.forms: dict[str, list[int]] = {}  # of a noun: singular and plural
        for number, word in enumerate(vocabulary.words):
            for noun in set(base_forms(word)):
                self.forms.setdefault(noun, []).append(number)
        # The support that each word asks of a photo. A word that names no thing asks none.
        self.needed = np.full(len(vocabulary), MIN_SUPPORT, np.float32)
        self.needed[self._all_forms([*OVERSAID, "person"])] = MIN_OBJECT_SUPPORT
        self.needed_if_worn = self.needed.copy()
        self.needed_if_worn[self._all_forms(OVERSAID)] = WORN_OBJECT_SUPPORT
        self.needed *= vocabulary.things
        self.needed_if_worn *= vocabulary.things

        self.never_said = np.zeros(len(vocabulary), np.float32)
        self.never_said[[*range(len(MARKS)), *vocabulary.encode(NEVER_SAID)]] = RULED_OUT
        self.never_said[END] = 0
        self.never_said_of_a_hand = self.never_said.copy()
        self.never_said_of_a_hand[vocabulary.encode(GENDER_AND_AGE)] = RULED_OUT

    def _all_forms(self, nouns: Sequence[str]) -> list[int]:
        return [word for noun in nouns for word in self.forms.get(noun, ())]


_tables_of = lru_cache(maxsize=2)(_Tables)


class Grounding:
    """Judges a word by its support: the mean of the captioner's and the tagger's belief in it."""

    def __init__(
        self, vocabulary: Vocabulary, support_odds: NDArray[np.float32], tags: Sequence[Tag]
    ) -> None:
        self._vocabulary = vocabulary
        self._tables = tables = _tables_of(vocabulary)
        said = probability(support_odds)
        # The tagger may have used a synonym, so a word that is near certain does without a tag.
        seen = 0.6 * said * said * said
        for tag in tags:
            for noun in words_of(tag.name)[-1:]:
                for word in tables.forms.get(noun, ()):
                    seen[word] = max(seen[word], tag.score)
        self._support = (said + seen) / 2
        # The captioner learnt "a view of" from the first-person scenes, so that word marks a frame
        # that nobody composed. Such frames are where COCO's objects get imagined.
        worn = "view" in vocabulary.ids and said[vocabulary.ids["view"]] >= WORN_VIEW
        self._doubted = self._support < (tables.needed_if_worn if worn else tables.needed)
        self._sees_who = any(t.name in GENDER_AND_AGE and t.score >= SURE_TAG for t in tags)

    def penalties(self, grounded: bool) -> NDArray[np.float32]:
        """What each word costs in the beam search, beyond its log probability.

        A doubted thing is dear and not barred, or the search would put any word in its place.
        """
        if not grounded:
            return self._tables.never_said
        barred = self._tables.never_said if self._sees_who else self._tables.never_said_of_a_hand
        return np.maximum(barred, self._doubted * np.float32(DOUBTED))

    def trimmed(self, sentence: Sequence[int]) -> Sequence[int]:
        """The sentence up to the phrase that holds its first doubted thing, or that lacks its noun.

        The search leaves such a phrase when it steps round a doubted thing: "on a blue".
        """
        kept = list(takewhile(lambda word: not self._doubted[word], sentence))
        if len(kept) == len(sentence) and kept and self._ends_well(kept[-1], also=OWN_ENDS):
            return sentence
        # Words such as the "tennis" of "a tennis racket" go with their noun.
        while kept and kept[-1] not in self._vocabulary.dangling:
            kept.pop()
        while kept and not self._ends_well(kept[-1]):
            kept.pop()
        return kept

    def confidence(self, sentence: Sequence[int]) -> float:
        """A caption is as sure as the least sure thing that it names, and nothing without one."""
        things = [word for word in sentence if self._vocabulary.things[word]]
        return float(self._support[things].min()) if things else 0.0

    def _ends_well(self, last: int, also: Sequence[str] = ()) -> bool:
        word = self._vocabulary.words[last]
        unfinished = last in self._vocabulary.dangling or word in UNFINISHED_DEEDS
        deed = word.endswith("ing") and not unfinished
        return bool(self._vocabulary.things[last]) or word in GOOD_ENDS or word in also or deed


def plain_statement(tags: Sequence[Tag]) -> tuple[str, float]:
    """What can be said, and how surely, when no sentence can be trusted."""
    sure: list[Tag] = []
    said = set(GENDER_AND_AGE)
    for tag in sorted(tags, key=lambda tag: -tag.score):
        if len(sure) < 3 and tag.score >= SURE_TAG and said.isdisjoint(tag.name.split()):
            sure.append(tag)
            said.update(tag.name.split())
    if not sure:
        return NOTHING_SURE, 0.0
    return f"in view: {', '.join(tag.name for tag in sure)}", sure[-1].score
