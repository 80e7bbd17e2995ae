"""The decoder's one thread: it admits photos between steps, and answers each as it ends."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from numpy.typing import NDArray
from prometheus_client import Histogram

from lifelog.errors import UnavailableError
from lifelog.metrics import Stage
from lifelog.runtimes.workers import QUEUE_LIMIT
from lifelog_decoder.beam_search import Rules
from lifelog_decoder.flight import Bind, Flight

Note = TypeVar("Note")
Answer: TypeAlias = Future[tuple[Note, tuple[int, ...]]]

STAGE = Stage("decoder")
IN_FLIGHT = Histogram(
    "lifelog_decoder_step_photos",
    "Photos that shared one step of the beam search.",
    buckets=(1, 2, 4, 8, 16, 32, 64),
)


class Start(NamedTuple, Generic[Note]):
    note: Note  # comes back with the sentence
    state: NDArray[Any]
    memory: Sequence[NDArray[Any]]


Begin: TypeAlias = Callable[[], Start[Note]]


class Scheduler(Generic[Note]):
    def __init__(self, bind: Bind, rules: Rules, seats: int, limit: int = QUEUE_LIMIT) -> None:
        self._flight: Flight[tuple[Answer[Note], Note]] = Flight(bind, rules, seats)
        self._seats, self._limit = seats, limit
        self._waiting: queue.SimpleQueue[tuple[Begin[Note], Answer[Note]] | None] = (
            queue.SimpleQueue()
        )
        self._door = threading.Lock()
        self._open = True
        self._thread = threading.Thread(target=self._run, name="decoder", daemon=True)
        self._thread.start()

    def submit(self, begin: Begin[Note]) -> Answer[Note]:
        """Cancelling the answer frees the photo's seat at the next step."""
        answer: Answer[Note] = Future()
        with self._door:
            if not self._open or self._waiting.qsize() >= self._limit:
                raise UnavailableError("the decoder's queue is full, or it is stopping")
            self._waiting.put((begin, answer))
        return answer

    def close(self) -> None:
        """Finish every photo that was submitted, then stop."""
        with self._door:
            self._open = False
            self._waiting.put(None)
        self._thread.join()

    def _run(self) -> None:
        while job := self._waiting.get():
            self._admit(*job)
            while self._flight and (self._flight.full or self._waiting.empty()):
                self._step()
        while self._flight:
            self._step()

    def _admit(self, begin: Begin[Note], answer: Answer[Note]) -> None:
        try:
            if not answer.cancelled():
                note, state, memory = begin()
                self._flight.admit((answer, note), state, memory)
        except Exception as error:
            _settle(answer.set_exception, error)

    def _step(self) -> None:
        IN_FLIGHT.observe(len(self._flight))
        STAGE.batch(len(self._flight), self._seats)
        try:
            for (answer, note), sentence in self._flight.step():
                _settle(answer.set_result, (note, sentence))
        except Exception as error:
            for answer, _ in self._flight.remove(lambda _: True):
                _settle(answer.set_exception, error)
        self._flight.remove(lambda ticket: ticket[0].cancelled())


def _settle(set_outcome: Callable[[Any], None], outcome: object) -> None:
    with suppress(InvalidStateError):  # the caller has left
        set_outcome(outcome)
