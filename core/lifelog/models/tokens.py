"""Texts as the text tower reads them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from lifelog.models import backbone

MAX_TOKENS = 77
TREE_TOKENS = 256  # attention over a tree grows with its square, and beyond this it shows


class TokenTree(NamedTuple):
    """Texts merged where they begin alike.

    The tower is causal, so a shared beginning is computed once, and nothing is padded.
    """

    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    sees: NDArray[np.bool_]  # token x token: itself and its ancestors
    ends: NDArray[np.int64]  # the last token of each text


def _tree(nodes: dict[tuple[int, ...], int], texts: list[tuple[int, ...]]) -> TokenTree:
    sees = np.eye(len(nodes), dtype=np.bool_)
    for prefix, node in nodes.items():
        if len(prefix) > 1:
            sees[node] |= sees[nodes[prefix[:-1]]]
    return TokenTree(
        np.array([prefix[-1] for prefix in nodes]),
        np.array([len(prefix) - 1 for prefix in nodes]),
        sees,
        np.array([nodes[text] for text in texts]),
    )


class TextReader:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(str(backbone.fetch(backbone.TOKENIZER))).compile()

    def tokens(self, text: str) -> tuple[int, ...]:
        """The text between the start and end marks, cut to what the tower can read."""
        start, *inner, end = self._tokenizer.encode(text).ids
        # A user may type the marks' own spelling; inside a text they would derail the tower.
        return (start, *[t for t in inner if t not in (start, end)][: MAX_TOKENS - 2], end)

    def embed(
        self, texts: Sequence[str], tower: Callable[[TokenTree], NDArray[np.float32]]
    ) -> NDArray[np.float32]:
        """One row for each text, from as few passes through the tower as their tokens allow."""
        tokenised = [self.tokens(text) for text in texts]
        vectors = np.empty((len(texts), backbone.WIDTH), np.float32)
        nodes: dict[tuple[int, ...], int] = {}
        rows: list[int] = []
        for done, row in enumerate(sorted(range(len(texts)), key=tokenised.__getitem__), 1):
            rows.append(row)
            for length in range(1, len(tokenised[row]) + 1):
                nodes.setdefault(tokenised[row][:length], len(nodes))
            if len(nodes) >= TREE_TOKENS or done == len(texts):
                vectors[rows] = tower(_tree(nodes, [tokenised[r] for r in rows]))
                nodes, rows = {}, []
        return vectors
