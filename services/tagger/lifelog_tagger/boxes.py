"""A coarse box from a concept's score in each of the photo's 7 x 7 cells."""

import numpy as np
from numpy.typing import NDArray

from lifelog.domain import Box

GRID = 7
CUT = 0.6  # how far from the map's mean toward its peak a cell must be, to count as inside
_ROW, _COLUMN = np.divmod(np.arange(GRID * GRID), GRID)
_TOUCHING = (abs(_ROW[:, None] - _ROW) + abs(_COLUMN[:, None] - _COLUMN) <= 1).astype(np.float32)


def boxes(maps: NDArray[np.float32]) -> list[Box]:
    """For each map, the bounds of the high cells that are joined to its peak."""
    peak = maps.max(axis=1, keepdims=True)
    high = maps >= peak - (1 - CUT) * (peak - maps.mean(axis=1, keepdims=True))
    inside = maps == peak
    high |= inside
    while not np.array_equal(grown := (inside @ _TOUCHING > 0) & high, inside):
        inside = grown
    edges = [np.where(inside, axis, GRID).min(axis=1) for axis in (_COLUMN, _ROW)]
    edges += [np.where(inside, axis + 1, 0).max(axis=1) for axis in (_COLUMN, _ROW)]
    return [Box(*box) for box in (np.stack(edges, axis=1) / GRID).tolist()]
