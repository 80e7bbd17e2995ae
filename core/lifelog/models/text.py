"""Texts to vectors, without torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.settings import ModelSettings
from lifelog.models.tokens import TextReader
from lifelog.runtimes.cpu import Network


class TextEmbedder:
    def __init__(self, bundle: Bundle, settings: ModelSettings, streams: int = 1) -> None:
        self._reader = TextReader()
        self._tower = Network(
            bundle.build("encoder/text", backbone.text_weights, settings), streams
        )

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._reader.embed(texts, lambda tree: self._tower(*tree)[0])
