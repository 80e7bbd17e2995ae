"""A camera's bytes to upright RGB, decoded once and no larger than is needed."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pic_scale
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from pillow_heif import register_heif_opener

from lifelog.domain import SIDE, Pixels
from lifelog.errors import BadPhotoError, Flaw
from lifelog.photos.capture_time import time_in_exif
from lifelog.photos.colour import in_srgb, opaque
from lifelog.photos.limits import MAX_PHOTO_PIXELS, check_size

register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
ImageFile.MAXBLOCK = 2**20  # libjpeg is faster on a whole photo than on small blocks
# Pillow warns of damaged metadata, which is ignored here, and of sizes that are refused here.
warnings.filterwarnings("ignore", module=r"PIL\.")

JPEG_START = b"\xff\xd8\xff"
START_OF_SCAN = b"\xff\xda"

_END_OF_IMAGE = b"\xff\xd9"
# Pillow reads dozens of other formats, some by running another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|....ftyp(hei|mif1|avif)|II\*\0|MM\0\*", re.DOTALL
)
_CUT_SHORT = "cut short or damaged"
_TOO_MANY_PIXELS = f"over {MAX_PHOTO_PIXELS // 10**6} megapixels"
# Encoders write about ten scans. Each is a pass over the whole photo, however few its bytes.
_MAX_SCANS = 1000

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True, eq=False)
class Decoded:
    pixels: Pixels
    exif_time: datetime | None  # naive when the camera wrote no offset


class Photo:
    """A photo of which only the header has been read. Decode it once, by either method.

    Each step raises BadPhotoError for bytes that will never decode.
    """

    def __init__(self, data: bytes) -> None:
        check_size(len(data))
        self._is_jpeg = data.startswith(JPEG_START)
        if self._is_jpeg:
            # A card that lost power leaves zeros for the unwritten part, and zeros would decode.
            data = data.rstrip(b"\0")
            if not data.endswith(_END_OF_IMAGE):
                # Some cameras leave the marker out, and libjpeg reads a little past the last pixel.
                data += bytes(8)
        with _blaming_the_photo():
            self._image = _open(data)
        width, height = self._image.size
        if width * height > MAX_PHOTO_PIXELS:
            raise BadPhotoError(f"{_TOO_MANY_PIXELS} ({width} x {height})", Flaw.TOO_LARGE)
        if "progressive" in self._image.info and data.count(START_OF_SCAN) > _MAX_SCANS:
            raise BadPhotoError(f"over {_MAX_SCANS} progressive scans", Flaw.TOO_LARGE)

    @property
    def format(self) -> str | None:
        return "JPEG" if self._is_jpeg else self._image.format

    @property
    def decoded_bytes(self) -> int:
        """About the most memory that `decode` will take."""
        width, height = self._image.size
        if not self._is_jpeg:
            return 12 * width * height  # the codec's frame, Pillow's, and a conversion
        scale = next(s for s in (8, 4, 2, 1) if s == 1 or min(width, height) >= s * SIDE)
        # A progressive JPEG holds every coefficient, whatever size is asked for.
        coefficients = 8 * width * height if "progressive" in self._image.info else 0
        return coefficients + 8 * width * height // scale**2

    def decode(self) -> Decoded:
        """The whole photo, squeezed to the models' square."""
        with _blaming_the_photo():
            image, exif = self._resized((SIDE, SIDE))
        return Decoded(np.asarray(image), time_in_exif(exif))

    def fitted(self, side: int) -> Image.Image:
        """The photo in its own proportions, with no edge longer than `side`."""
        width, height = self._image.size
        scale = min(1.0, side / max(width, height))
        with _blaming_the_photo():
            return self._resized((max(1, round(width * scale)), max(1, round(height * scale))))[0]

    def _resized(self, size: tuple[int, int]) -> tuple[Image.Image, dict[int, object]]:
        with self._image as image:
            # libjpeg scales by 1/2, 1/4 or 1/8 as it decodes, for a fraction of the work.
            if self._is_jpeg:
                image.draft(None, size)
            image.load()
            # Only now: a PNG's EXIF may follow its pixels, and loading turns a TIFF upright.
            exif = _exif(image)
            resized = _scaled(opaque(image), size, image.info.get("icc_profile"))
        image.close()  # frees the full-size pixels, which leaving the block does not
        orientation = exif.get(ExifTags.Base.Orientation)
        if isinstance(orientation, int) and orientation in _TO_UPRIGHT:
            resized = resized.transpose(_TO_UPRIGHT[orientation])
        return resized, exif


def decode(data: bytes) -> Pixels:
    return Photo(data).decode().pixels


def _scaled(image: Image.Image, size: tuple[int, int], profile: object) -> Image.Image:
    # Averaging down to thrice the size is quick, and does not show in the result.
    factors = max(1, image.width // size[0] // 3), max(1, image.height // size[1] // 3)
    image = image.reduce(factors) if max(factors) > 1 else image
    if image.mode == "CMYK":
        image, profile = in_srgb(image, profile), None
    # Pillow's own bicubic filter has no vector instructions, and takes three times as long.
    return in_srgb(pic_scale.resize(image, size, pic_scale.Resampling.BICUBIC), profile)


def _open(data: bytes) -> Image.Image:
    if not data:
        raise BadPhotoError("not an image (empty)", Flaw.NOT_AN_IMAGE)
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if _SIGNATURE.match(data):
            raise BadPhotoError(_CUT_SHORT) from None
        raise BadPhotoError("not an image", Flaw.NOT_AN_IMAGE) from None


@contextmanager
def _blaming_the_photo() -> Iterator[None]:
    try:
        yield
    except (BadPhotoError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise BadPhotoError(_TOO_MANY_PIXELS, Flaw.TOO_LARGE) from None
    except Exception as error:  # each codec has exceptions of its own
        raise BadPhotoError(_CUT_SHORT) from error


def _exif(image: Image.Image) -> dict[int, object]:
    try:
        exif = image.getexif()
        return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    except Exception:  # damaged metadata must not cost the photo
        return {}
