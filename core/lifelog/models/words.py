"""Text as the captioner reads it."""

import re
from collections.abc import Iterable

MAX_TAG_WORDS = 23

_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_IRREGULAR = {
    "men": "man", "women": "woman", "people": "person", "children": "child", "feet": "foot",
    "teeth": "tooth", "mice": "mouse", "geese": "goose", "oxen": "ox",
}  # fmt: skip
_ENDINGS = (
    ("s", ""),
    *((f"{end}es", end) for end in ("s", "x", "z", "ch", "sh", "o")),
    ("ies", "y"),
    ("ves", "f"),
    ("ves", "fe"),
    ("'s", ""),
)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("\u2019", "'"))


def base_forms(word: str) -> list[str]:
    """The word, then each singular that it might be the plural of."""
    guesses = [word.removesuffix(old) + new for old, new in _ENDINGS if word.endswith(old)]
    return [_IRREGULAR.get(word, word), *(guess for guess in guesses if len(guess) > 2)]


def tag_words(tags: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The tags' first 23 distinct words, each with the score of the best tag that holds it."""
    scores: dict[str, float] = {}
    for name, score in sorted(tags, key=lambda tag: -tag[1]):
        for word in words_of(name):
            if len(scores) < MAX_TAG_WORDS:
                scores.setdefault(word, score)
    return scores


GENDER_AND_AGE = frozenset(
    words_of(
        """man men man's woman women woman's boy boys girl girls lady ladies guy guys male female
        child children kid kids baby toddler young older elderly
        he she him his her himself herself"""
    )
)
"""A worn camera often sees only its wearer's hand, and a hand shows neither."""
