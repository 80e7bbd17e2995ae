"""Names what is in a photo, from the encoder's cells and vector."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lifelog.domain import Features, Pixels, Tagging
from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.odds import probability
from lifelog.models.text import TextEmbedder
from lifelog.runtimes.batched import Batched
from lifelog.runtimes.cpu import Network, cores
from lifelog.runtimes.workers import IN_A_ROW, Workers, one_by_one
from lifelog_tagger.concepts import Concepts, read_names
from lifelog_tagger.picker import Picker
from lifelog_tagger.settings import TaggerSettings


def load_concepts(settings: TaggerSettings) -> Concepts:
    concepts = Concepts(bundle := Bundle(settings.bundle))
    if settings.concepts_file and (asked := read_names(settings.concepts_file)):
        concepts.add(asked, lambda texts: TextEmbedder(bundle, settings)(texts))
    return concepts


def scorer_file(concepts: Concepts, settings: TaggerSettings) -> Path:
    bundle = concepts.bundle
    return bundle.build("tagger/scorer", lambda: concepts.weights, settings, [concepts.model])


def _inputs(bundle: Bundle, features: Features) -> tuple[NDArray[Any], NDArray[Any]]:
    backbone.check_space(features.vector)
    bundle.check_lineage(features.vector)
    return features.cells, features.vector.values


class ConceptTagger:
    """On this process's cores."""

    def __init__(self, settings: TaggerSettings) -> None:
        concepts = load_concepts(settings)
        self.names, self.model = concepts.names, concepts.model
        self._bundle, self._pick = concepts.bundle, Picker(concepts)
        self._network = Network(scorer_file(concepts, settings), cores(settings), lengths=[1])
        self._workers = Workers("tagger", one_by_one(self.tagging), IN_A_ROW, cores(settings))

    @classmethod
    def load(cls, settings: TaggerSettings) -> Self:
        """A warm tagger."""
        tagger = cls(settings)
        tagger._network(np.ones((1, 49, 2048), np.uint8), np.zeros((1, backbone.WIDTH), np.float32))
        return tagger

    async def tag(self, pixels: Pixels, features: Features) -> Tagging:
        return await self._workers(features)

    def close(self) -> None:
        self._workers.close()

    def tagging(self, features: Features) -> Tagging:
        """`tag`, on the caller's thread."""
        return self._pick(*self._run(features))

    def scores(self, features: Features) -> NDArray[np.float32]:
        """A score for each of `names`."""
        return probability(self._run(features)[0])

    def _run(self, features: Features) -> list[NDArray[Any]]:
        inputs = (one[None] for one in _inputs(self._bundle, features))
        return [batch[0] for batch in self._network(*inputs)]


class BatchedTagger:
    """With the scorer on Triton or a GPU."""

    def __init__(self, concepts: Concepts, scorer: Batched) -> None:
        self._bundle, self._pick, self._scorer = concepts.bundle, Picker(concepts), scorer
        # Picking multiplies small matrices, after which a helper thread would spin on every core.
        threadpool_limits(1, "blas")

    async def tag(self, pixels: Pixels, features: Features) -> Tagging:
        return self._pick(*await self._scorer(*_inputs(self._bundle, features)))
