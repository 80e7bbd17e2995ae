"""Finds the names of things in sentences."""

from collections.abc import Container, Iterator

from lifelog.models.words import base_forms, words_of

_LONGEST_NAME = 3


def mentions(sentence: str, names: Container[str], *, nested: bool = True) -> Iterator[str]:
    """Each name in the sentence, singular or plural. Unless `nested`, "hot dog" hides "dog"."""
    words = words_of(sentence)
    free_from = 0
    for start in range(len(words)):
        for end in range(min(start + _LONGEST_NAME, len(words)), start, -1):
            forms = (
                " ".join([*words[start : end - 1], last]) for last in base_forms(words[end - 1])
            )
            name = next((form for form in forms if form in names), None)
            if name and (nested or start >= free_from):
                free_from = end
                yield name
