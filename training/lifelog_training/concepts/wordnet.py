"""The parts of WordNet 3's database files that choosing concepts needs."""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lifelog.errors import InvalidInputError


@dataclass(frozen=True)
class Synset:
    id: str
    category: int  # the lexicographer's file: 5 is animals, 6 artifacts, 13 food
    names: tuple[str, ...]
    parents: tuple[str, ...]
    usages: tuple[str, ...]
    is_instance: bool
    gloss: str


class WordNet:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.synsets = {synset.id: synset for synset in map(_synset, self._lines("data.noun"))}
        self.senses = {
            _spaced(fields[0]): [self.synsets[id] for id in fields[-int(fields[2]) :]]
            for fields in map(str.split, self._lines("index.noun"))
        }
        self.verbs = {line.split()[0] for line in self._lines("index.verb")}
        self.adjectives = {line.split()[0] for line in self._lines("index.adj")}
        self.noun_uses: Counter[str] = Counter()
        self.other_uses: Counter[str] = Counter()
        for key, _, count in map(str.split, self._lines("cntlist.rev")):
            name, kind = key.split("%")
            (self.noun_uses if kind[0] == "1" else self.other_uses)[_spaced(name)] += int(count)
        self.ancestry = functools.cache(self._ancestry)

    def sense(self, label: str) -> str:
        """The id of `name.N`, the Nth sense of a noun."""
        name, number = label.rsplit(".", 1)
        return self.senses[_spaced(name)][int(number) - 1].id

    def _ancestry(self, id: str) -> frozenset[str]:
        return frozenset({id}).union(*map(self.ancestry, self.synsets[id].parents))

    def _lines(self, name: str) -> Iterator[str]:
        try:
            lines = (self._folder / name).read_text().splitlines()
        except OSError as error:
            raise InvalidInputError(f"{self._folder} is not WordNet's database: {error}") from error
        return (line for line in lines if not line.startswith(" "))


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def _synset(line: str) -> Synset:
    head, gloss = line.split("|", 1)
    id, category, _, count, *rest = head.split()
    names, pointers = rest[: 2 * int(count, 16) : 2], rest[2 * int(count, 16) + 1 :]
    links = list(zip(pointers[::4], pointers[1::4], strict=True))
    return Synset(
        id,
        int(category),
        tuple(map(_spaced, names)),
        parents=tuple(target for kind, target in links if kind == "@"),
        usages=tuple(target for kind, target in links if kind == ";u"),
        is_instance=any(kind == "@i" for kind, _ in links),
        gloss=gloss.strip(),
    )
