"""A wearer's codes and filter fields as arrays, since SQL cannot score a year of rows in time.

The arrays are only a cache. Before each use they catch up through the change feed, so writers
need know nothing of them.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lifelog_search.index.fields import Between, Condition, HasTerm, OneOf, microseconds
from lifelog_search.index.probe import ALL_TERMS, CODE_BITS, SAME_SPACE, Probe, Rank
from lifelog_search.index.sqlite.writes import SLOT_BITS

# FTS5 takes 15 ms to list 100,000 rows, so a term that is in this many gets a column of its own.
COMMON_TERM = 10_000
MAX_COMMON_TERMS = 64

_WORDS = CODE_BITS // 64
_NUMBERS = {
    "capture_us": np.int64,
    "local_us": np.int64,
    "weekday": np.int8,
    "minute": np.int16,
    "baseline": np.int16,
}
_LABELS = ("device", "state", "space")  # held as small numbers; None is 0
_CHANGED = f"""
    SELECT change, row, id, ifnull(terms, ''), ifnull(code, zeroblob({CODE_BITS // 8})),
        {", ".join(f"ifnull({name}, 0)" for name in _NUMBERS)}, {", ".join(_LABELS)}
    FROM entries WHERE wearer = ? AND change > ? ORDER BY change"""


class Columns:
    def __init__(self, wearer: str) -> None:
        self.lock = threading.Lock()
        self._wearer = wearer
        self._change = 0
        self._first_row = 0
        self._size = 0
        self._common: list[str] = []
        self._labels: dict[object, int] = {None: 0}
        self._arrays: dict[str, NDArray[Any]] = {
            "id": np.zeros(0, "S32"),
            "code": np.zeros((_WORDS, 0), np.uint64),
            **{name: np.zeros(0, kind) for name, kind in _NUMBERS.items()},
            **{name: np.zeros(0, np.int32) for name in _LABELS},
        }

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays.values())

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][..., : self._size]

    def catch_up(self, db: Connection) -> None:
        found = db.execute(
            "SELECT number, slots FROM wearers WHERE wearer = ?", (self._wearer,)
        ).fetchone()
        number, self._size = found or (0, 0)
        self._first_row = number << SLOT_BITS
        if self._size > len(self._arrays["id"]):
            self._grow(self._size + self._size // 16 + 64)
        cursor = db.execute(_CHANGED, (self._wearer, self._change))
        while batch := cursor.fetchmany(4096):
            changes, rows, ids, terms, codes, *others = zip(*batch, strict=True)
            slots = np.array(rows) - self._first_row
            self["id"][slots] = ids
            self["code"][:, slots] = np.frombuffer(b"".join(codes), np.uint64).reshape(-1, _WORDS).T
            for name, values in zip([*_NUMBERS, *_LABELS], others, strict=True):
                self[name][slots] = list(map(self._label, values)) if name in _LABELS else values
            for term in self._common:
                self[f"has {term}"][slots] = [f" {term} " in f" {some} " for some in terms]
            self._change = changes[-1]

    def best(
        self,
        db: Connection,
        probe: Probe,
        conditions: Iterable[Condition],
        after: Rank | None,
        limit: int,
    ) -> dict[int, int]:
        """The rough score of each of the best rows, best first."""
        rough = self._rough(db, probe)
        for condition in conditions:
            rough *= self._passing(db, condition)
        times, ids = self["capture_us"], self["id"]
        if after:
            rough *= rough <= after.rough
            tied = np.flatnonzero(rough == after.rough)
            time = microseconds(after.capture_time)
            later = (times[tied] > time) | (times[tied] == time) & (ids[tied] >= after.id.encode())
            rough[tied[later]] = 0
        # Two cuts, so that only a handful are sorted even when a common word ties them all.
        slots = np.flatnonzero(rough >= max(1, _nth_largest(rough, limit)))
        if len(slots) > limit:
            cut = rough[slots].min()
            above, tied = slots[rough[slots] > cut], slots[rough[slots] == cut]
            newest = times[tied] >= _nth_largest(times[tied], limit - len(above))
            slots = np.concatenate([above, tied[newest]])
        slots = slots[np.lexsort((ids[slots], times[slots], rough[slots]))[::-1][:limit]]
        return dict(zip((slots + self._first_row).tolist(), rough[slots].tolist(), strict=True))

    def _rough(self, db: Connection, probe: Probe) -> NDArray[np.int16]:
        found = np.zeros(self._size, np.int16)
        for term in probe.terms:
            found += self._having(db, term)
        rough = found * np.int16(probe.points_per_term)
        if probe.terms:
            rough += (found == len(probe.terms)) * np.int16(ALL_TERMS)
        if probe.space is not None and probe.space in self._labels:
            points = np.full(self._size, SAME_SPACE, np.int16)
            if probe.less_baseline:
                points -= self["baseline"]
            differing, count = np.empty(self._size, np.uint64), np.empty(self._size, np.uint8)
            code, mask = np.frombuffer(probe.code, np.uint64), np.frombuffer(probe.mask, np.uint64)
            for word, stored in enumerate(self["code"]):
                np.bitwise_xor(stored, code[word], out=differing)
                differing &= mask[word]
                points -= np.bitwise_count(differing, out=count)
            rough += points * (self["space"] == self._labels[probe.space])
        return rough

    def _passing(self, db: Connection, condition: Condition) -> NDArray[np.bool_]:
        passing = np.zeros(self._size, np.bool_)
        match condition:
            case Between(field, start, end, inside):
                passing |= ((self[field] >= start) & (self[field] < end)) == inside
            case OneOf(field, values):
                for value in values:
                    passing |= self[field] == (
                        self._labels.get(value, -1) if field in _LABELS else value
                    )
            case HasTerm(term):
                passing |= self._having(db, term)
        return passing

    def _having(self, db: Connection, term: str) -> NDArray[np.bool_]:
        if term in self._common:
            return self[f"has {term}"]
        # One string, because fetching 100,000 rows into Python takes ten times as long.
        (listed,) = db.execute(
            "SELECT group_concat(rowid - :first) FROM words"
            " WHERE words MATCH :term AND rowid >= :first AND rowid < :first + :size",
            {"term": _phrase(term), "first": self._first_row, "size": self._size},
        ).fetchone()
        slots = np.fromstring(listed or "", np.int64, sep=",")
        having = np.zeros(len(self._arrays["id"]), np.bool_)
        having[slots] = True
        if len(slots) >= COMMON_TERM:
            if len(self._common) == MAX_COMMON_TERMS:
                del self._arrays[f"has {self._common.pop(0)}"]
            self._common.append(term)
            self._arrays[f"has {term}"] = having
        return having[: self._size]

    def _label(self, value: object) -> int:
        return self._labels.setdefault(value, len(self._labels))

    def _grow(self, capacity: int) -> None:
        for name, old in self._arrays.items():
            self._arrays[name] = np.zeros((*old.shape[:-1], capacity), old.dtype)
            self._arrays[name][..., : old.shape[-1]] = old


class ColumnCache:
    """The columns of the wearers who searched last, within a budget."""

    def __init__(self, budget_bytes: int) -> None:
        self._budget_bytes = budget_bytes
        self._lock = threading.Lock()
        self._columns: OrderedDict[str, Columns] = OrderedDict()
        self._sizes: dict[str, int] = {}

    @contextmanager
    def held(self, wearer: str) -> Iterator[Columns]:
        with self._lock:
            if wearer not in self._columns:
                self._columns[wearer] = Columns(wearer)
            self._columns.move_to_end(wearer)
            columns = self._columns[wearer]
        with columns.lock:
            yield columns
        with self._lock:
            if wearer in self._columns:
                self._sizes[wearer] = columns.nbytes
            while len(self._columns) > 1 and sum(self._sizes.values()) > self._budget_bytes:
                self._sizes.pop(self._columns.popitem(last=False)[0], None)


def _phrase(term: str) -> str:
    """A term as an FTS5 string, in which nothing is an operator."""
    return '"' + term.replace('"', '""') + '"'


def _nth_largest(values: NDArray[Any], n: int) -> int:
    if len(values) < n:
        return int(values.min(initial=0))
    return int(np.partition(values, -n)[-n])
