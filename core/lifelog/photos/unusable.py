"""Frames that show nothing: a covered lens, the inside of a pocket, a smear.

A frame wrongly called unusable is a memory lost, so each rule asks for the absence of detail and
never for darkness or softness alone.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lifelog.domain import Pixels, Unusable

# Levels are out of 255. Detail is the curvature of brightness, which smooth shading lacks.
_BLACK = 13
_DIM = 64
_MAX_NOISE = 5  # any more is texture, such as grass or gravel
_NOISE_PEAKS = 4  # the strongest noise, as a multiple of its median
_FAINTEST_DETAIL = 4

_Curvature = tuple[NDArray[np.int16], NDArray[np.int16]]  # across, and down


def why_unusable(pixels: Pixels) -> Unusable | None:
    grey = Image.fromarray(pixels).convert("L").reduce(2)  # halving averages noise away
    floor, middle, peak = _ranked(np.asarray(grey), 0.02, 0.5, 0.998)
    if peak < _BLACK:
        return Unusable.DARK

    fine, coarse = _curvature(grey), _curvature(grey.reduce(4))
    noise, edges = _ranked(np.maximum(*fine), 0.5, 0.998)
    (shapes,) = _ranked(np.maximum(*coarse), 0.99)
    if shapes > 0.2 * peak:
        return Unusable.BLURRED if edges < 0.18 * shapes or _is_smeared(fine, coarse) else None
    if edges - _NOISE_PEAKS * min(noise, _MAX_NOISE) > max(_FAINTEST_DETAIL, 0.07 * peak):
        return None
    if peak < _DIM:
        return Unusable.DARK
    return None if _is_sky_or_ceiling(pixels, floor, middle, peak) else Unusable.BLANK


def _is_smeared(fine: _Curvature, coarse: _Curvature) -> bool:
    """No edges along one axis. Stripes and horizons have none either, but no shapes along it."""
    edges = [_ranked(axis, 0.998)[0] for axis in fine]
    along = edges.index(min(edges))
    (shapes,) = _ranked(coarse[along], 0.99)
    return edges[along] < 0.12 * max(edges) and edges[along] < 0.6 * shapes


def _is_sky_or_ceiling(pixels: Pixels, floor: int, middle: int, peak: int) -> bool:
    """Well lit, and blue or evenly grey. A covered lens is dim, tinted or bright at one side."""
    if not 90 <= middle <= 250 or peak - floor < _FAINTEST_DETAIL:
        return False
    red, green, blue = pixels[::8, ::8].mean(axis=(0, 1))
    is_blue = blue > green > red and blue - red > 30
    is_grey = max(red, green, blue) - min(red, green, blue) < 0.2 * middle
    return bool(is_blue or (is_grey and floor > 0.6 * peak))


def _curvature(image: Image.Image) -> _Curvature:
    levels = np.asarray(image, dtype=np.int16)
    return np.abs(np.diff(levels[1:-1], n=2, axis=1)), np.abs(np.diff(levels[:, 1:-1], n=2, axis=0))


def _ranked(levels: NDArray[np.integer], *shares: float) -> list[int]:
    """Quantiles of small integers by counting, several times faster than by sorting."""
    counts = np.bincount(levels.ravel()).cumsum()
    return [int(counts.searchsorted(share * levels.size)) for share in shares]
