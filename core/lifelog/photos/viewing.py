"""A held photo in a form that any browser or viewer opens."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from PIL import Image

from lifelog.photos.decoding import START_OF_SCAN, Photo

_SHOWN_AS_THEY_ARE = {"PNG": "image/png", "WEBP": "image/webp", "GIF": "image/gif"}
_HUFFMAN_TABLE = b"\xff\xc4"
_CONVERTED_SIDE = 4096


@dataclass(frozen=True)
class Viewable:
    media_type: str
    data: bytes


def viewable(data: bytes) -> Viewable:
    """The camera's own bytes where viewers read them, and a JPEG made from them where not."""
    photo = Photo(data)
    if photo.format == "JPEG":
        return Viewable("image/jpeg", _with_huffman_tables(data))
    if photo.format in _SHOWN_AS_THEY_ARE:
        return Viewable(_SHOWN_AS_THEY_ARE[photo.format], data)
    return Viewable("image/jpeg", _jpeg(photo.fitted(_CONVERTED_SIDE), quality=92))


def thumbnail(data: bytes, side: int = 320) -> bytes:
    """An upright JPEG with no edge longer than `side`, and no metadata."""
    return _jpeg(Photo(data).fitted(side), quality=80)


def _jpeg(image: Image.Image, quality: int) -> bytes:
    image.info.clear()
    out = io.BytesIO()
    image.save(out, "JPEG", quality=quality)
    return out.getvalue()


def _with_huffman_tables(jpeg: bytes) -> bytes:
    """USB cameras leave the standard tables out of MJPEG frames, and many viewers need them."""
    for marker, start, _ in _segments(jpeg):
        if marker == _HUFFMAN_TABLE:
            break
        if marker == START_OF_SCAN:
            return jpeg[:start] + _standard_tables() + jpeg[start:]
    return jpeg


@cache
def _standard_tables() -> bytes:
    # libjpeg writes the standard tables unless it is asked to optimise.
    jpeg = _jpeg(Image.new("RGB", (8, 8)), quality=75)
    return b"".join(
        jpeg[start:end] for marker, start, end in _segments(jpeg) if marker == _HUFFMAN_TABLE
    )


def _segments(jpeg: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each marker up to the first scan, with where its segment starts and ends."""
    end = 2
    while (start := jpeg.find(b"\xff", end)) >= 0:
        marker = jpeg[start : start + 2]
        if marker == b"\xff\xff":  # padding
            end = start + 1
            continue
        end = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
        yield marker, start, end
        if marker == START_OF_SCAN:
            return
