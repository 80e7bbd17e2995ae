"""Tells a bare sky, wall or ceiling from a covered lens, by how light and colour vary across it.

Daylight and lamps differ only between blue and amber, so one surface keeps its tint, its place
between green and magenta, however it is lit. Light that comes through a finger, or round it, does
not.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lifelog.domain import SIDE, Pixels

GRID = 14

_CLIPPED = 250
_FEWEST_CELLS = 20
_SHADOW_LIFT = 16  # keeps the noise of dark cells out of the ratios

# Differences of natural logarithms: 0.1 is about a tenth.
_BLUE = 0.1
_FLESH_RED = 0.45
_EVEN_TINT = 0.2
_SMOOTH = 0.03
_COVER_TINT = 0.3
_COVER_FALLOFF = 0.8

_Y, _X = np.indices((GRID, GRID)).reshape(2, -1) / GRID
_CUBIC = np.stack([_X**i * _Y**j for i in range(4) for j in range(4 - i)], axis=1)


class Shading:
    """A frame as a coarse grid of colours. `bare` picks the cells to judge; by default, all."""

    def __init__(self, pixels: Pixels, bare: NDArray[np.bool_] | None = None) -> None:
        cells = np.asarray(Image.fromarray(pixels).reduce(SIDE // GRID), float).reshape(-1, 3)
        self._levels = cells[:, 1]
        self._bare = np.ones(len(cells), np.bool_) if bare is None else bare
        # The sun or a lamp burns its own colour and shape out.
        unclipped = self._bare & (cells.max(axis=1) < _CLIPPED)
        self._judged = unclipped if unclipped.sum() >= _FEWEST_CELLS else self._bare
        self._red, self._green, self._blue = np.log(cells[self._judged] + _SHADOW_LIFT).T
        self._tint = self._red + self._blue - 2 * self._green

    def is_one_surface(self) -> bool:
        if np.median(self._red - self._green) > _FLESH_RED and np.median(self._tint) > 0:
            return False
        if self._is_blue():  # haze, thin cloud and the sun's glare make a sky less even
            return self._roughness() < 2 * _SMOOTH
        return _spread(self._tint) < _EVEN_TINT and self._roughness() < _SMOOTH

    def is_leaky_cover(self) -> bool:
        """A smooth glow that changes tint and fades, with brighter light round one edge."""
        return bool(
            not self._is_blue()
            and _spread(self._tint) > _COVER_TINT
            and _spread(self._green) > _COVER_FALLOFF
            and self._roughness() < _SMOOTH
            and self._bare.reshape(GRID, GRID)[5:-5, 5:-5].all()
            and self._levels[~self._bare].sum() > self._levels.mean() * (~self._bare).sum()
        )

    def _is_blue(self) -> bool:
        is_blue = (self._blue > self._red + _BLUE) & (self._blue > self._green)
        return bool(is_blue.mean() > 0.7)

    def _roughness(self) -> float:
        """How far the brightness typically is from that of smoothly falling light."""
        places = _CUBIC[self._judged]
        fitted = places @ np.linalg.lstsq(places, self._green)[0]
        return float(np.median(np.abs(self._green - fitted)))


def _spread(values: NDArray[np.float64]) -> float:
    low, high = np.quantile(values, (0.1, 0.9))
    return float(high - low)
