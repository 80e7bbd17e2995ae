"""Concepts as the tagger stores them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

PROMPTS = ("a photo of a {}.", "a photo that shows the {}.")


def concept_vectors(
    names: Sequence[str], embed: Callable[[Sequence[str]], NDArray[np.float32]]
) -> NDArray[np.float32]:
    """One unit vector a name. CLIP saw sentences, so a bare word serves less well than these."""
    vectors = embed([prompt.format(name) for name in names for prompt in PROMPTS])
    sums: NDArray[np.float32] = vectors.reshape(len(names), len(PROMPTS), -1).sum(axis=1)
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    return sums
