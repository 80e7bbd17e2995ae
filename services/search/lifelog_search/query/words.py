"""Text as terms. Both indexes store what this makes, so they match the same words."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from snowballstemmer import stemmer  # type: ignore[import-untyped]

_WORD = re.compile(
    r"""hot[ -]dogs?\b                 # common in captions, and no dog
      | (?:[^\W_]|[\u0300-\u036f])+    # letters and digits, with combining accents
        (?:['\u2019][^\W_]+)*          # and what follows an apostrophe""",
    re.IGNORECASE | re.VERBOSE,
)
_POSSESSIVE = re.compile(r"['\u2019]s$")

_STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by did do does each find for from had has
    have he her here him his how i im in into is it its ive me my near next of on onto or our photo
    photos picture pictures saw see seen she show some that the their them there these they this
    those to us was we were what when where which while who with you your""".split()  # noqa: SIM905
)
_IRREGULAR = {
    "ate": "eat",
    "buses": "bus",
    "children": "child",
    "feet": "foot",
    "geese": "goose",
    "knives": "knife",
    "men": "man",
    "mice": "mouse",
    "people": "person",
    "shelves": "shelf",
    "teeth": "tooth",
    "women": "woman",
}
# Stemming would make these the same as a word of another meaning.
_UNSTEMMED = frozenset({"glasses", "parking", "training", "dressing", "shorts", "boxing"})


class Word(NamedTuple):
    stem: str
    start: int
    end: int


def words(text: str) -> Iterator[Word]:
    """The words that carry meaning. Everything else, operators included, only separates them."""
    for match in _WORD.finditer(text):
        if stem := _stem(match.group()):
            yield Word(stem, *match.span())


def stems(text: str) -> list[str]:
    return [word.stem for word in words(text)]


@lru_cache(maxsize=1 << 15)  # the same tags and captions recur all day
def terms_of(text: str) -> frozenset[str]:
    return frozenset(stems(text))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    decomposed = unicodedata.normalize("NFKD", word).casefold()
    plain = "".join(filter(str.isalnum, _POSSESSIVE.sub("", decomposed)))
    if plain in _STOP_WORDS:
        return ""
    if plain in _UNSTEMMED:
        return plain
    # A stemmer holds state, so threads cannot share one.
    return str(stemmer("english").stemWord(_IRREGULAR.get(plain, plain)))
