"""A team's own YOLO, YOLO-World or YOLOE model as the tagger. Ultralytics is AGPL, and optional."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from lifelog.domain import SIDE, Box, Features, Pixels, Tag, Tagging
from lifelog.errors import ModelError
from lifelog.runtimes.batched import Batched
from lifelog.runtimes.workers import Workers, one_by_one
from lifelog.settings import Settings

_MAX_TAGS = 20
_MIN_SCORE = 0.25


class UltralyticsSettings(Settings):
    ultralytics_model: Path | None = None  # when set, it replaces the concept tagger


class UltralyticsTagger:
    def __init__(self, model: Any, name: str) -> None:
        self._model = model
        self._name = name
        self._worker = Workers("tagger", one_by_one(self._tag))  # a predictor is not thread-safe

    @classmethod
    def load(cls, path: Path) -> Self:
        """Blocks, and returns warm."""
        return cls(name=model_id(path), model=load_yolo(path))

    async def tag(self, pixels: Pixels, features: Features) -> Tagging:
        _check_sent(pixels)
        return await self._worker(pixels)

    def close(self) -> None:
        self._worker.close()

    def _tag(self, pixels: Pixels) -> Tagging:
        result = _predict(self._model, pixels)
        boxes = result.boxes
        names = (result.names[int(index)] for index in boxes.cls.tolist())
        return _tagging(self._name, boxes.conf.tolist(), names, boxes.xyxyn.tolist())


class BatchedUltralyticsTagger:
    """With the model on Triton, as `lifelog.models.detector` wraps it. Needs no Ultralytics."""

    def __init__(self, name: str, classes_json: str, detector: Batched) -> None:
        self._name, self._classes, self._detector = name, json.loads(classes_json), detector

    async def tag(self, pixels: Pixels, features: Features) -> Tagging:
        _check_sent(pixels)
        scores, boxes = await self._detector(pixels)
        seen = np.flatnonzero(scores > _MIN_SCORE)
        names = (self._classes[index] for index in seen)
        return _tagging(self._name, scores[seen].tolist(), names, boxes[seen].tolist())


def model_id(path: Path) -> str:
    try:
        with path.expanduser().open("rb") as file:
            return f"ultralytics-{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error


def load_yolo(path: Path) -> Any:
    """Call `model_id` first: given a name that is no file, Ultralytics would try to download it."""
    ultralytics = import_ultralytics()
    try:
        model = ultralytics.YOLO(path.expanduser().absolute())
        trial = _predict(model, np.zeros((SIDE, SIDE, 3), np.uint8))
    except Exception as error:
        raise ModelError(f"Ultralytics cannot run {path}: {error}") from error
    if trial.boxes is None:
        raise ModelError(f"{path} is a {model.task} model; the tagger needs one that finds boxes")
    return model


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
    return model.predict(Image.fromarray(pixels), conf=_MIN_SCORE, verbose=False)[0]


def _check_sent(pixels: Pixels) -> None:
    if not pixels.size:
        raise ModelError("this tagger needs pixels: set LIFELOG_TAGGER_PIXELS=true for ingest")


def _tagging(
    model: str, scores: list[float], names: Iterable[str], boxes: list[list[float]]
) -> Tagging:
    tags: dict[str, Tag] = {}
    for score, given, corners in sorted(zip(scores, names, boxes, strict=True), reverse=True):
        name = given.replace("_", " ").lower()
        tags.setdefault(name, Tag(name, score, Box(*corners)))
    return Tagging(model, tuple(tags.values())[:_MAX_TAGS])
