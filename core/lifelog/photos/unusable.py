"""Frames that show nothing: a covered lens, the inside of a pocket, a smear.

A frame wrongly called unusable is a memory lost, so darkness or softness alone is never enough.
Nor is the absence of detail: a bare sky or ceiling is what the wearer saw.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lifelog.domain import Pixels, Unusable
from lifelog.photos.shading import GRID, Shading

# Levels are out of 255. Detail is the curvature of brightness, which smooth shading lacks.
_BLACK = 13
_DIM = 64
_DAZZLED = 250
_MAX_NOISE = 5  # any more is texture, such as grass or gravel
_NOISE_PEAKS = 4  # the strongest noise, as a multiple of its median
_FAINTEST_DETAIL = 4
_MOSTLY = 0.7

_Curvature = tuple[NDArray[np.int16], NDArray[np.int16]]  # across, and down


def why_unusable(pixels: Pixels) -> Unusable | None:
    grey = Image.fromarray(pixels).convert("L").reduce(2)  # halving averages noise away
    floor, middle, peak = _ranked(np.asarray(grey), 0.02, 0.5, 0.998)
    if peak < _BLACK:
        return Unusable.DARK

    fine, coarse = _curvature(grey), _curvature(grey.reduce(4))
    detail = np.maximum(*fine)
    noise, edges = _ranked(detail, 0.5, 0.998)
    (shapes,) = _ranked(np.maximum(*coarse), 0.99)
    noise_peak = _NOISE_PEAKS * min(noise, _MAX_NOISE)
    has_shapes = shapes > 0.2 * peak
    if has_shapes and (edges < 0.18 * shapes or _is_smeared(fine, coarse)):
        return None if Shading(pixels).is_one_surface() else Unusable.BLURRED
    if has_shapes or edges - noise_peak > max(_FAINTEST_DETAIL, 0.07 * peak):
        if middle < _DIM:  # a lamp in a dark room would pass for a leak
            return None
        bare = _bare_cells(detail, noise_peak + _FAINTEST_DETAIL)
        covered = bare.mean() > _MOSTLY and Shading(pixels, bare).is_leaky_cover()
        return Unusable.BLANK if covered else None
    if peak < _DIM:
        return Unusable.DARK
    # Light always falls unevenly on a real surface. Averaging keeps noise from passing for that.
    if floor > _DAZZLED or np.ptp(np.asarray(grey.reduce(8))) < _FAINTEST_DETAIL:
        return Unusable.BLANK
    return None if Shading(pixels).is_one_surface() else Unusable.BLANK


def _is_smeared(fine: _Curvature, coarse: _Curvature) -> bool:
    """No edges along one axis. Stripes and horizons have none either, but no shapes along it."""
    edges = [_ranked(axis, 0.998)[0] for axis in fine]
    along = edges.index(min(edges))
    (shapes,) = _ranked(coarse[along], 0.99)
    return edges[along] < 0.12 * max(edges) and edges[along] < 0.6 * shapes


def _bare_cells(detail: NDArray[np.int16], limit: int) -> NDArray[np.bool_]:
    busy = np.pad(detail > limit, 1)  # to the frame's size again
    side = len(busy) // GRID
    return np.logical_not(busy.reshape(GRID, side, GRID, side).any(axis=(1, 3))).ravel()


def _curvature(image: Image.Image) -> _Curvature:
    levels = np.asarray(image, dtype=np.int16)
    return np.abs(np.diff(levels[1:-1], n=2, axis=1)), np.abs(np.diff(levels[:, 1:-1], n=2, axis=0))


def _ranked(levels: NDArray[np.integer], *shares: float) -> list[int]:
    """Quantiles of small integers by counting, several times faster than by sorting."""
    counts = np.bincount(levels.ravel()).cumsum()
    return [int(counts.searchsorted(share * levels.size)) for share in shares]
