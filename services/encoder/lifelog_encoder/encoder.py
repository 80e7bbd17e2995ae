"""Photos and texts into one space, and the feature maps that the same pass yields."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from lifelog.domain import SIDE, Features, Pixels, Vector
from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.settings import ModelSettings
from lifelog.models.text import TextEmbedder
from lifelog.runtimes.cpu import Network, cores
from lifelog.runtimes.workers import Workers


class ResNetEncoder:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._bundle = bundle = Bundle(settings.bundle)
        model = bundle.build(
            "encoder/image", lambda: backbone.image_weights() | bundle.weights("encoder"), settings
        )
        self.image_tower = Network(model, cores(settings))
        self._photos = Workers("encoder", cores(settings))
        # A queue of their own, so that a search never waits behind a backlog of photos.
        self._texts = Workers("text encoder", threads=1)
        self._embedder: TextEmbedder | None = None

    @classmethod
    def load(cls, settings: ModelSettings, *, text: bool = True) -> Self:
        """A warm encoder. Without `text`, the text tower waits for its first use."""
        encoder = cls(settings)
        encoder.features(np.zeros((SIDE, SIDE, 3), np.uint8))
        if text:
            encoder._vectors(["a photo"])
        return encoder

    async def encode(self, pixels: Pixels) -> Features:
        return await self._photos.run(lambda: self.features(pixels))

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        return await self._texts.run(lambda: self._vectors(texts))

    def close(self) -> None:
        self._photos.close()
        self._texts.close()

    def features(self, pixels: Pixels) -> Features:
        """`encode`, on the caller's thread."""
        regions, cells, vector, baseline = (batch[0] for batch in self.image_tower(pixels[None]))
        return Features(regions, cells, Vector(backbone.SPACE, vector, float(baseline)))

    def _vectors(self, texts: Sequence[str]) -> list[Vector]:
        self._embedder = self._embedder or TextEmbedder(self._bundle, self._settings)
        return [Vector(backbone.SPACE, values) for values in self._embedder(texts)]
