"""Photos and texts into one space, and the feature maps that the same pass yields."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import SIDE, Features, Pixels, Vector
from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.settings import ModelSettings
from lifelog.models.text import TextEmbedder
from lifelog.runtimes.batched import Batched
from lifelog.runtimes.cpu import cores, in_any_size
from lifelog.runtimes.workers import IN_A_ROW, Workers, one_by_one

TOGETHER = 4  # photos that share one reading of the weights, which saves each a twelfth of its time


def image_tower_file(bundle: Bundle, settings: ModelSettings) -> Path:
    return bundle.build(
        "encoder/image", lambda: backbone.image_weights() | bundle.weights("encoder"), settings
    )


class TextEncoder:
    """Texts are few, so their tower stays on this process's cores wherever the photos' runs."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._bundle = Bundle(settings.bundle)
        self._lineage = self._bundle.lineage
        # A queue of their own, so that a search never waits behind a backlog of photos.
        self._texts = Workers("text encoder", one_by_one(self._vectors))
        self._embedder: TextEmbedder | None = None

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        return await self._texts(texts)

    def warm_text(self) -> None:
        """Otherwise the text tower waits for its first use."""
        self._vectors(["a photo"])

    def close(self) -> None:
        self._texts.close()

    def _features(self, outputs: Iterable[NDArray[Any]]) -> Features:
        regions, cells, values, baseline = outputs
        vector = Vector(backbone.SPACE, values, baseline.item(), self._lineage)
        return Features(regions, cells, vector)

    def _vectors(self, texts: Sequence[str]) -> list[Vector]:
        self._embedder = self._embedder or TextEmbedder(self._bundle, self._settings)
        return [Vector(backbone.SPACE, values) for values in self._embedder(texts)]


class ResNetEncoder(TextEncoder):
    """On this process's cores."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        model = image_tower_file(self._bundle, settings)
        self.image_tower = in_any_size(model, cores(settings))
        self._photos = Workers("encoder", self._each, IN_A_ROW, cores(settings))

    @classmethod
    def load(cls, settings: ModelSettings, *, text: bool = True) -> Self:
        """A warm encoder."""
        encoder = cls(settings)
        encoder.features(np.zeros((SIDE, SIDE, 3), np.uint8))
        if text:
            encoder.warm_text()
        return encoder

    async def encode(self, pixels: Pixels) -> Features:
        return await self._photos(pixels)

    def close(self) -> None:
        self._photos.close()
        super().close()

    def features(self, pixels: Pixels) -> Features:
        """`encode`, on the caller's thread."""
        return self._features(batch[0] for batch in self.image_tower(1)(pixels[None]))

    def _each(self, calls: Sequence[tuple[Pixels]]) -> list[Features]:
        photos = [pixels for (pixels,) in calls]
        found: list[Features] = []
        while len(photos) >= TOGETHER:
            outputs = self.image_tower(TOGETHER)(np.stack(photos[:TOGETHER]))
            found += map(self._features, zip(*outputs, strict=True))
            del photos[:TOGETHER]
        return [*found, *map(self.features, photos)]


class BatchedEncoder(TextEncoder):
    """With the image tower on Triton or a GPU."""

    def __init__(self, settings: ModelSettings, image_tower: Batched) -> None:
        super().__init__(settings)
        self._image_tower = image_tower

    async def encode(self, pixels: Pixels) -> Features:
        return self._features(await self._image_tower(pixels))
