"""Names what is in a photo, from the encoder's cells and vector."""

import hashlib
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Features, Pixels, Tag, Tagging
from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.runtimes.cpu import Network, cores
from lifelog.runtimes.workers import Workers
from lifelog_tagger.boxes import boxes
from lifelog_tagger.concepts import MATRIX, read_names, scorer_weights
from lifelog_tagger.settings import TaggerSettings

TOP = 20
ALIKE = 0.8  # the cosine above which two concepts say the same thing


class ConceptTagger:
    def __init__(self, settings: TaggerSettings) -> None:
        bundle = Bundle(settings.bundle)
        self.names = [line.split(", ")[0] for line in bundle.lines("tagger/concepts.txt")]
        asked = read_names(settings.concepts_file) if settings.concepts_file else []
        added = sorted(set(asked) - set(self.names))
        self._asked = frozenset(asked)
        self.names += added
        self.model = bundle.model_id("tagger")
        if added:
            self.model += "+" + hashlib.sha256("\n".join(added).encode()).hexdigest()[:8]
        weights = scorer_weights(bundle, added, settings)
        matrix = weights[MATRIX]
        self._meanings = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
        model = bundle.build("tagger/scorer", lambda: weights, settings, variant=added)
        self._network = Network(model, cores(settings))
        self._workers = Workers("tagger", cores(settings))

    @classmethod
    def load(cls, settings: TaggerSettings) -> Self:
        """A warm tagger."""
        tagger = cls(settings)
        tagger._network(np.ones((1, 49, 2048), np.uint8), np.zeros((1, backbone.WIDTH), np.float32))
        return tagger

    async def tag(self, pixels: Pixels, features: Features) -> Tagging:
        return await self._workers.run(lambda: self.tagging(features))

    def close(self) -> None:
        self._workers.close()

    def tagging(self, features: Features) -> Tagging:
        """`tag`, on the caller's thread."""
        odds, likeliest, maps = self._run(features)
        places = self._distinct(likeliest)
        concepts = likeliest[places]
        tags = zip(
            concepts, _probability(odds[concepts]).tolist(), boxes(maps[places]), strict=True
        )
        return Tagging(self.model, tuple(Tag(self.names[c], score, box) for c, score, box in tags))

    def scores(self, features: Features) -> NDArray[np.float32]:
        """A score for each of `names`."""
        return _probability(self._run(features)[0])

    def _run(
        self, features: Features
    ) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.float32]]:
        backbone.check_space(features.vector)
        odds, likeliest, maps = self._network(features.cells[None], features.vector.values[None])
        return odds, likeliest, maps

    def _distinct(self, concepts: NDArray[np.int64]) -> list[int]:
        """The places of the best concepts that do not merely repeat a better one."""
        alike = self._meanings[concepts] @ self._meanings[concepts].T > ALIKE
        repeats = np.zeros(len(concepts), np.bool_)
        places: list[int] = []
        for place, concept in enumerate(concepts.tolist()):
            if len(places) < TOP and (not repeats[place] or self.names[concept] in self._asked):
                places.append(place)
                repeats |= alike[place]
        return places


def _probability(odds: NDArray[np.float32]) -> NDArray[np.float32]:
    return (1 + np.tanh(odds / 2)) / 2
