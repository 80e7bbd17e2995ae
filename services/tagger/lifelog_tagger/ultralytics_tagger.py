"""A team's own YOLO, YOLO-World or YOLOE model as the tagger. Ultralytics is AGPL, and optional."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from lifelog.domain import SIDE, Box, Features, Pixels, Tag, Tagging
from lifelog.errors import ModelError
from lifelog.runtimes.workers import Workers
from lifelog.settings import Settings

_MAX_TAGS = 20


class UltralyticsSettings(Settings):
    ultralytics_model: Path | None = None  # when set, it replaces the concept tagger


class UltralyticsTagger:
    def __init__(self, model: Any, name: str) -> None:
        self._model = model
        self._name = name
        self._worker = Workers("tagger", threads=1)  # a model's predictor is not thread-safe

    @classmethod
    def load(cls, path: Path) -> Self:
        """Blocks, and returns warm."""
        # Read first: given a name that is no file, Ultralytics would try to download it.
        path = path.expanduser().absolute()
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
        ultralytics = import_ultralytics()
        try:
            model = ultralytics.YOLO(path)
            trial = _predict(model, np.zeros((SIDE, SIDE, 3), np.uint8))
        except Exception as error:
            raise ModelError(f"Ultralytics cannot run {path}: {error}") from error
        if trial.boxes is None:
            raise ModelError(
                f"{path} is a {model.task} model; the tagger needs one that finds boxes"
            )
        return cls(model, f"ultralytics-{digest[:12]}")

    async def tag(self, pixels: Pixels, features: Features) -> Tagging:
        if not pixels.size:
            raise ModelError("this tagger needs pixels: set LIFELOG_TAGGER_PIXELS=true for ingest")
        return await self._worker.run(lambda: self._tag(pixels))

    def close(self) -> None:
        self._worker.close()

    def _tag(self, pixels: Pixels) -> Tagging:
        result = _predict(self._model, pixels)
        boxes = result.boxes
        found = zip(boxes.conf.tolist(), boxes.cls.tolist(), boxes.xyxyn.tolist(), strict=True)
        tags: dict[str, Tag] = {}
        for score, index, corners in sorted(found, reverse=True):
            name = result.names[int(index)].replace("_", " ").lower()
            tags.setdefault(name, Tag(name, score, Box(*corners)))
        return Tagging(self._name, tuple(tags.values())[:_MAX_TAGS])


def import_ultralytics() -> Any:
    """With no analytics, no installing of packages at run time, and nothing printed on stdout."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    pillows_open = Image.open
    try:
        import ultralytics.models
    except ModuleNotFoundError as error:
        raise ModelError("this tagger needs `pip install 'lifelog[ultralytics]'`") from error
    # Ultralytics swaps in an `open` that looks for a plug-in whenever bytes are not an image.
    Image.open = pillows_open
    return ultralytics


def _predict(model: Any, pixels: Pixels) -> Any:
    # An array would be taken for BGR.
    return model.predict(Image.fromarray(pixels), verbose=False)[0]
