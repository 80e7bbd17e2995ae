"""The photographs among scikit-image's bundled pictures."""

import io
from importlib.util import find_spec
from pathlib import Path

from PIL import Image

from lifelog.errors import InvalidInputError

_FILES = (
    "astronaut.png",
    "camera.png",
    "chelsea.png",
    "coffee.png",
    "motorcycle_left.png",
    "rocket.jpg",
)

SEARCHES = {
    "a cat": "chelsea.jpg",
    "a cup of coffee": "coffee.jpg",
    "a motorcycle": "motorcycle_left.jpg",
}


def sample_photos() -> dict[str, bytes]:
    """By name, as the JPEGs that a camera would send."""
    package = find_spec("skimage")  # found, not imported: that would load SciPy
    if package is None or package.origin is None:
        raise InvalidInputError(
            "name a folder of photos, or `pip install scikit-image` for samples"
        )
    folder = Path(package.origin).with_name("data")
    return {f"{Path(name).stem}.jpg": _jpeg(folder / name) for name in _FILES}


def _jpeg(path: Path) -> bytes:
    file = io.BytesIO()
    with Image.open(path) as image:
        image.convert("RGB").save(file, "JPEG", quality=90)
    return file.getvalue()
