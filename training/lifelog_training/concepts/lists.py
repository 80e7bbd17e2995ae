"""Concept lists: one concept a line, its name first and its synonyms after commas."""

from pathlib import Path

from lifelog.errors import InvalidInputError
from lifelog.models.bundle import Bundle
from lifelog.models.settings import SHIPPED
from lifelog_training.datasets import read_text

COCO_CLASSES = 80  # the shipped list begins with them
MIN_CONCEPTS = 64  # the tagger picks its tags from this many candidates


def read_concepts(path: Path | None = None) -> list[list[str]]:
    """A user's list, or else the shipped one."""
    lines = (
        read_text(path).lower().splitlines()
        if path
        else Bundle(SHIPPED).lines("tagger/concepts.txt")
    )
    concepts = {}
    for line in lines:
        if names := [" ".join(name.split()) for name in line.split(",") if name.strip()]:
            concepts[names[0]] = names
    if len(concepts) < MIN_CONCEPTS:
        raise InvalidInputError(
            f"{path} lists {len(concepts)} concepts: give {MIN_CONCEPTS} or more"
        )
    return list(concepts.values())


def object_classes() -> tuple[str, ...]:
    return tuple(names[0] for names in read_concepts()[:COCO_CLASSES])
