"""A real photograph, saved as cameras and editors save one."""

import io
from functools import cache

import numpy as np
from PIL import Image
from skimage import data


@cache
def _astronaut():
    return Image.fromarray(data.astronaut()).crop((0, 0, 512, 384))


def scene():
    return _astronaut().copy()


def saved(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def exif(orientation=None, taken=None, offset=None):
    tags = Image.Exif()
    if orientation is not None:
        tags[0x0112] = orientation
    tags[0x8769] = {tag: value for tag, value in ((0x9003, taken), (0x9011, offset)) if value}
    return tags.tobytes()


def without_huffman_tables(jpeg):
    while (start := jpeg.find(b"\xff\xc4", 0, jpeg.index(b"\xff\xda"))) >= 0:
        jpeg = jpeg[:start] + jpeg[start + 2 + int.from_bytes(jpeg[start + 2 : start + 4]) :]
    return jpeg


def difference(one, other):
    """The mean gap between two images, in levels out of 255."""
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()
