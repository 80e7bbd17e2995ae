"""Photos through the served encoder, once, into files that training maps and streams."""

import hashlib
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from lifelog.domain import SIDE, Features, Pixels, Vector
from lifelog.errors import BadPhotoError, InvalidInputError
from lifelog.models import backbone
from lifelog.models.bundle import Bundle
from lifelog.models.settings import ModelSettings
from lifelog.photos.decoding import decode
from lifelog.photos.finding import read_photo
from lifelog.progress import track
from lifelog.runtimes.cpu import cores
from lifelog_encoder.encoder import ResNetEncoder

ROW = np.dtype(
    [
        ("regions", np.uint8, (196, 1024)),
        ("cells", np.uint8, (49, 2048)),
        ("vector", np.float32, backbone.WIDTH),
    ]
)
CHUNK = 32


def read_pixels(path: Path) -> Pixels:
    try:
        return decode(read_photo(path))
    except BadPhotoError as error:
        raise InvalidInputError(f"{path}: {error}") from error


def as_worn(pixels: Pixels, seed: int) -> Pixels:
    """The photo as a camera on a walking person takes it: tilted, squeezed, soft and dim."""
    random = np.random.default_rng(seed)
    tilt = float(np.clip(random.normal(0, 12), -30, 30))
    padded = Image.fromarray(np.pad(pixels, ((64, 64), (64, 64), (0, 0)), "reflect"))
    width, height = SIDE * random.uniform(0.9, 1.0), SIDE * random.uniform(0.68, 1.0)
    left, top = 64 + random.uniform(0, SIDE - width), 64 + random.uniform(0, SIDE - height)
    image = padded.rotate(tilt, Image.Resampling.BICUBIC)
    image = image.resize((SIDE, SIDE), box=(left, top, left + width, top + height))
    image = image.filter(ImageFilter.GaussianBlur(random.exponential(0.4)))
    image = ImageEnhance.Brightness(image).enhance(random.uniform(0.55, 1.15))
    image = ImageEnhance.Color(image).enhance(random.uniform(0.6, 1.1))
    return np.asarray(image)[:, :: random.choice([-1, 1])].copy()


def _stored(
    paths: Sequence[Path],
    row: np.dtype[np.void],
    encode: Callable[[Sequence[Pixels]], bytes],
    model: object,
    cache: Path,
    worn: bool,
) -> np.memmap:
    """One row for each photo. An interrupted run goes on from the last row that it wrote."""
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    key = hashlib.sha256(repr((model, worn, stamps)).encode()).hexdigest()
    store = cache / "training" / f"features-{key[:16]}.bin"
    store.parent.mkdir(parents=True, exist_ok=True)
    with store.open("ab") as file:
        done = file.tell() // row.itemsize
        file.truncate(done * row.itemsize)
        for start in track(range(done, len(paths), CHUNK), "Encoding photos"):
            chunk = paths[start : start + CHUNK]
            photos = [read_pixels(path) for path in chunk]
            if worn:
                photos = [*map(as_worn, photos, (zlib.crc32(path.name.encode()) for path in chunk))]
            file.write(encode(photos))
    return np.memmap(store, row, "r")


def extract(paths: Sequence[Path], settings: ModelSettings, *, worn: bool = False) -> np.memmap:
    """A `ROW` for each photo, from the encoder that the services run."""
    encoder = ResNetEncoder(settings)

    def encode(photos: Sequence[Pixels]) -> bytes:
        with ThreadPoolExecutor(cores(settings)) as pool:
            rows = [
                (f.regions, f.cells, f.vector.values) for f in pool.map(encoder.features, photos)
            ]
        return np.array(rows, ROW).tobytes()

    model = (Bundle(settings.bundle).model_id("encoder"), settings.precision)
    return _stored(paths, ROW, encode, model, settings.cache_dir, worn)


def extract_with_timm(
    paths: Sequence[Path], name: str, cache: Path, *, worn: bool = False
) -> np.memmap:
    """A row with only a `vector` for each photo."""
    from lifelog_training.timm_encoder import TimmEncoder

    encoder = TimmEncoder(name)
    width = encoder.vectors([np.zeros((SIDE, SIDE, 3), np.uint8)]).shape[1]
    row = np.dtype([("vector", np.float32, width)])
    return _stored(paths, row, lambda photos: encoder.vectors(photos).tobytes(), name, cache, worn)


def of(row: np.void, space: str = backbone.SPACE) -> Features:
    """A stored row as the services take it. A timm encoder has no maps, so they are blank."""
    maps = row if row.dtype == ROW else np.zeros((), ROW)
    return Features(maps["regions"], maps["cells"], Vector(space, row["vector"]))
