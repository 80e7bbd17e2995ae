"""Any mode and colour profile to plain sRGB, as a viewer would show it on a white page."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms


def opaque(image: Image.Image) -> Image.Image:
    """RGB or CMYK, with 8 bits a channel: the modes that resize well."""
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` clips and does not scale
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        page = Image.new("RGB", image.size, "white")
        page.paste(image, mask=image)
        return page
    return image if image.mode in ("RGB", "CMYK") else image.convert("RGB")


def in_srgb(image: Image.Image, profile: object) -> Image.Image:
    if isinstance(profile, bytes) and (transform := _to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=4)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if "sRGB" in ImageCms.getProfileDescription(source):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:  # damaged, or made for another mode
        return None
