"""The photos whose beams are in flight, stepped together."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from lifelog.models.vocabulary import START
from lifelog_decoder.beam_search import BeamSearch, Rules

PASSES = 1, 3, 8
"""The numbers of photos that one call steps. Each is compiled apart, and more outgrow the cache."""

Ticket = TypeVar("Ticket")
Step = Callable[[], tuple[NDArray[Any], ...]]
"""Gives the next words, their log probabilities and the new states.

An attention model adds its attention to the tags' words and to the regions.
"""
Bind = Callable[..., Step]
"""Makes the step that reads these buffers: the last words, the states, and the memory's parts."""


class Flight(Generic[Ticket]):
    """A photo's tensors are written once, to a seat in buffers that the network reads in place.

    The taken seats are always the first ones: when a photo leaves, the last one takes its seat.
    """

    def __init__(self, bind: Bind, rules: Rules, seats: int) -> None:
        self._bind = bind
        self._steps: dict[tuple[int, int], Step] = {}
        self._rules = rules
        self._seats = seats
        self._buffers: list[NDArray[Any]] = []
        self._seated: list[tuple[Ticket, BeamSearch]] = []

    def __len__(self) -> int:
        return len(self._seated)

    @property
    def full(self) -> bool:
        return len(self) == self._seats

    def admit(self, ticket: Ticket, state: NDArray[Any], memory: Sequence[NDArray[Any]]) -> None:
        width = self._rules.width
        rows = [np.full(width, START, np.int64), np.tile(state, (width, 1)), *memory]
        if not self._buffers:
            self._buffers = [
                np.zeros((self._seats + PASSES[-1], *row.shape), row.dtype) for row in rows
            ]
        for buffer, row in zip(self._buffers, rows, strict=True):
            buffer[len(self)] = row
        self._seated.append((ticket, BeamSearch(self._rules)))

    def step(self) -> list[tuple[Ticket, tuple[int, ...]]]:
        """Move every photo on by one word. Returns those that ended, with their sentences."""
        for start in range(0, len(self), PASSES[-1]):
            self._advance(range(start, min(start + PASSES[-1], len(self))))
        ended = [(ticket, search.sentence()) for ticket, search in self._seated if search.done]
        self._vacate([search.done for _, search in self._seated])
        return ended

    def remove(self, leaves: Callable[[Ticket], bool]) -> list[Ticket]:
        leaving = [leaves(ticket) for ticket, _ in self._seated]
        left = [ticket for (ticket, _), gone in zip(self._seated, leaving, strict=True) if gone]
        self._vacate(leaving)
        return left

    def _advance(self, seats: range) -> None:
        rows, width = slice(seats.start, seats.stop), self._rules.width
        words, odds, new_states, *_ = (part[: len(seats)] for part in self._pass_for(seats)())
        beams = []
        for (_, search), *offers in zip(
            self._seated[rows], words.tolist(), odds.tolist(), strict=True
        ):
            search.advance([list(zip(*offer, strict=True)) for offer in zip(*offers, strict=True)])
            beams.append((search.beams * width)[:width])  # spare places are stepped, and ignored
        last_words, states, *_ = self._buffers
        last_words[rows] = [[(START, *beam.words)[-1] for beam in own] for own in beams]
        parents = [[beam.parent for beam in own] for own in beams]
        states[rows] = new_states[np.arange(len(seats))[:, None], parents]

    def _pass_for(self, seats: range) -> Step:
        key = start, size = seats.start, next(size for size in PASSES if size >= len(seats))
        if key not in self._steps:
            self._steps[key] = self._bind(*(rows[start : start + size] for rows in self._buffers))
        return self._steps[key]

    def _vacate(self, leaving: list[bool]) -> None:
        for seat in reversed(range(len(self))):
            if leaving[seat]:
                last = self._seated.pop()
                if seat < len(self):
                    self._seated[seat] = last
                    for buffer in self._buffers:
                        buffer[seat] = buffer[len(self)]
