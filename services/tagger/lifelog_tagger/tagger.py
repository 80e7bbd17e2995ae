"""Names what is in a photo, from the encoder's cells and vector."""

import hashlib
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Features, Pixels, Tag, Tagging
from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.odds import probability
from lifelog.models.words import GENDER_AND_AGE
from lifelog.runtimes.cpu import Network, cores
from lifelog.runtimes.workers import Workers
from lifelog_tagger.boxes import boxes
from lifelog_tagger.concepts import MATRIX, read_names, scorer_weights
from lifelog_tagger.settings import TaggerSettings

TOP = 20
ALIKE = 0.8  # the cosine above which two concepts say the same thing
HAND_IN_VIEW = -0.8  # these two are log odds
HAND_MARGIN = 1.0


class ConceptTagger:
    def __init__(self, settings: TaggerSettings) -> None:
        bundle = Bundle(settings.bundle)
        self.names = [line.split(", ")[0] for line in bundle.lines("tagger/concepts.txt")]
        asked = read_names(settings.concepts_file) if settings.concepts_file else []
        added = sorted(set(asked) - set(self.names))
        self._asked = frozenset(asked)
        self.names += added
        self.model = bundle.model_id("tagger")
        if asked:
            self.model += "+" + hashlib.sha256("\n".join(sorted(asked)).encode()).hexdigest()[:8]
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
        places = self._distinct(likeliest, self._guesses(odds, likeliest))
        concepts = likeliest[places]
        tags = zip(concepts, probability(odds[concepts]).tolist(), boxes(maps[places]), strict=True)
        return Tagging(self.model, tuple(Tag(self.names[c], score, box) for c, score, box in tags))

    def scores(self, features: Features) -> NDArray[np.float32]:
        """A score for each of `names`."""
        return probability(self._run(features)[0])

    def _run(
        self, features: Features
    ) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.float32]]:
        backbone.check_space(features.vector)
        odds, likeliest, maps = self._network(features.cells[None], features.vector.values[None])
        return odds, likeliest, maps

    def _guesses(self, odds: NDArray[np.float32], concepts: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which concepts give a gender or an age, and are not far surer than a hand in view."""
        names = [self.names[concept] for concept in concepts]
        hand = odds[concepts[names.index("hand")]] if "hand" in names else -np.inf
        personal = np.array([name in GENDER_AND_AGE for name in names])
        guesses: NDArray[np.bool_] = (
            personal & (odds[concepts] < hand + HAND_MARGIN) & (hand > HAND_IN_VIEW)
        )
        return guesses

    def _distinct(self, concepts: NDArray[np.int64], unwanted: NDArray[np.bool_]) -> list[int]:
        """The places of the best concepts that do not merely repeat a better one."""
        alike = self._meanings[concepts] @ self._meanings[concepts].T > ALIKE
        repeats = unwanted.copy()
        places: list[int] = []
        for place, concept in enumerate(concepts.tolist()):
            if len(places) < TOP and (not repeats[place] or self.names[concept] in self._asked):
                places.append(place)
                repeats |= alike[place]
        return places
