"""Every change to an entry. Each takes the next number in its wearer's change feed."""

import json
from collections.abc import Collection
from sqlite3 import Connection
from typing import Any

from lifelog_search.index.fields import Fields, fields_of
from lifelog_search.index.records import Json, entry_record, packed_vector, status_record
from lifelog_search.index.stored import StoredEntry

SLOT_BITS = 32

_COLUMNS = "row", "wearer", "id", "change", "body", "status", *Fields._fields
_FIND = "SELECT row, body, change, terms FROM entries WHERE wearer = ? AND id = ?"
_INSERT = f"REPLACE INTO entries ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_ADD_WORDS = "INSERT INTO words (rowid, terms) VALUES (?, ?)"
_DROP_WORDS = "INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)"


def create(db: Connection, stored: StoredEntry) -> bool:
    entry = stored.entry
    row, body, _, _ = _find(db, entry.wearer, entry.id)
    if body is not None:
        return False
    change, new_row = _advance(db, entry.wearer, slots=int(row is None))
    row = row or new_row
    body = db.execute(
        "INSERT INTO bodies (record, vector) VALUES (?, ?)",
        (_json(entry_record(entry)), packed_vector(entry)),
    ).lastrowid
    *fields, term_list = fields_of(stored)
    status, terms = _json(status_record(stored)), " ".join(term_list)
    db.execute(_INSERT, (row, entry.wearer, entry.id, change, body, status, *fields, terms))
    db.execute(_ADD_WORDS, (row, terms))
    return True


def update(db: Connection, stored: StoredEntry) -> bool:
    row, body, change, old_terms = _find(db, stored.entry.wearer, stored.entry.id)
    if body is None or str(change) != stored.version:
        return False
    change, _ = _advance(db, stored.entry.wearer)
    fields = fields_of(stored)
    terms = " ".join(fields.terms)
    db.execute(
        "UPDATE entries SET change = ?, status = ?, state = ?, expire_us = ?, terms = ?"
        " WHERE row = ?",
        (change, _json(status_record(stored)), fields.state, fields.expire_us, terms, row),
    )
    if terms != old_terms:
        db.execute(_DROP_WORDS, (row, old_terms))
        db.execute(_ADD_WORDS, (row, terms))
    return True


def delete(db: Connection, wearer: str, ids: Collection[str]) -> None:
    found = [(*_find(db, wearer, entry_id), entry_id) for entry_id in set(ids)]
    # In order of row, since FTS5 writes out a segment whenever a row is lower than the last.
    for row, body, _, terms, entry_id in sorted(one for one in found if one[1] is not None):
        change, _ = _advance(db, wearer)
        db.execute(_DROP_WORDS, (row, terms))
        db.execute("DELETE FROM bodies WHERE body = ?", (body,))
        db.execute(
            "REPLACE INTO entries (row, wearer, id, change) VALUES (?, ?, ?, ?)",
            (row, wearer, entry_id, change),
        )


def _find(db: Connection, wearer: str, entry_id: str) -> Any:
    return db.execute(_FIND, (wearer, entry_id)).fetchone() or (None,) * 4


def _advance(db: Connection, wearer: str, slots: int = 0) -> tuple[int, int]:
    """The wearer's next change number, and last row."""
    db.execute(
        "INSERT INTO wearers (wearer, slots, changes) VALUES (?, ?, 1) ON CONFLICT (wearer)"
        " DO UPDATE SET slots = slots + excluded.slots, changes = changes + 1",
        (wearer, slots),
    )
    # Not RETURNING: that opens a statement journal, at which FTS5 writes out a segment.
    change, number, used = db.execute(
        "SELECT changes, number, slots FROM wearers WHERE wearer = ?", (wearer,)
    ).fetchone()
    return change, (number << SLOT_BITS) + used - 1


def _json(record: Json) -> str:
    return json.dumps(record, separators=(",", ":"))
