"""Distinct 1280x720 JPEGs of 130 to 220 KB, as glasses would send."""

import io

import numpy as np
from PIL import Image

from lifelog.photos.decoding import decode
from lifelog.photos.unusable import why_unusable
from lifelog_cli.samples import sample_photos

SIZE = 1280, 720
SMALLEST, LARGEST = 130_000, 220_000


def frames(count, seed=0):
    """Random crops of the sample photos, with a sensor's grain. All are worth a caption."""
    random = np.random.default_rng(seed)
    scenes = [Image.open(io.BytesIO(data)) for data in sample_photos().values()]
    grain = random.normal(0, 4, (SIZE[1], SIZE[0], 1)).astype(np.int16)
    made = set()
    while len(made) < count:
        scene = scenes[len(made) % len(scenes)]
        width = scene.width * random.uniform(0.7, 1)
        height = min(scene.height, width * SIZE[1] / SIZE[0])
        left, top = random.uniform(0, scene.width - width), random.uniform(0, scene.height - height)
        crop = scene.resize(SIZE, box=(left, top, left + width, top + height))
        jpeg = _sized(Image.fromarray((np.asarray(crop) + grain).clip(0, 255).astype(np.uint8)))
        if jpeg and jpeg not in made and not why_unusable(decode(jpeg)):
            made.add(jpeg)
            yield jpeg


def _sized(image):
    for quality in range(90, 60, -4):
        file = io.BytesIO()
        image.save(file, "JPEG", quality=quality)
        if SMALLEST <= file.tell() <= LARGEST:
            return file.getvalue()
    return None
