"""An entry as compact JSON and a packed vector: the form in which both indexes keep it."""

import base64
import struct
from dataclasses import asdict
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np

from lifelog.domain import (
    Box,
    Caption,
    Description,
    Entry,
    Tag,
    Tagging,
    TimeSource,
    Unusable,
    Vector,
)
from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.state import KeptBy, PhotoState, Retention

Json = dict[str, Any]

_TAG = struct.Struct("<H4s")  # score, box
_SCORE_STEPS = 10_000
_NO_BOX = b"\xff\xff\0\0"  # inside out, so no real box packs to it

# A few of a CLIP vector's values are twenty times the rest. Keeping square roots spends the
# byte's steps on the small values, and needs no scale.
_ROOTS = np.arange(256, dtype=np.uint8).view(np.int8) / 127
_VALUES = (_ROOTS * np.abs(_ROOTS)).astype(np.float32)


def packed_vector(entry: Entry) -> bytes:
    if entry.description is None:
        return b""
    values = entry.description.vector.values
    # Never rounded to zero: an entry's code is its signs, and must survive a round trip.
    steps = np.clip(np.rint(127 * np.sqrt(np.abs(values))), 1, 127)
    return bytes((np.sign(values) * steps).astype(np.int8).tobytes())


def entry_record(entry: Entry) -> Json:
    """What never changes, but for the id, the wearer and the vector."""
    record: Json = {
        "device": entry.device,
        "name": entry.name,
        "sha256": entry.sha256,
        "capture_time": entry.capture_time.isoformat(),
        "time_source": entry.time_source.value,
        "arrival_time": entry.arrival_time.isoformat(),
    }
    if entry.unusable:
        record["unusable"] = entry.unusable.value
    if description := entry.description:
        caption, tagging, vector = description.caption, description.tagging, description.vector
        record |= {
            "models": [caption.model, tagging.model, vector.space],
            "caption": caption.text,
            "confidence": caption.confidence,
            "baseline": vector.baseline,
            "tags": [tag.name for tag in tagging.tags],
            "marks": base64.b64encode(b"".join(map(_marks, tagging.tags))).decode(),
        }
    return record


def status_record(stored: StoredEntry) -> Json:
    """What `Index.update` changes."""
    retention = stored.retention
    record = {
        "state": retention.state.value,
        "photo_key": retention.photo_key,
        "expire_time": retention.expire_time.isoformat(),
        "starred": retention.starred or None,
        "rule": asdict(retention.rule) if retention.rule else None,
        "caption": stored.corrected_caption,
    }
    return {key: value for key, value in record.items() if value is not None}


def stored_entry(
    wearer: str, entry_id: str, record: Json, vector: bytes, status: Json, version: str
) -> StoredEntry:
    entry = Entry(
        id=entry_id,
        wearer=wearer,
        device=record["device"],
        name=record["name"],
        sha256=record["sha256"],
        capture_time=datetime.fromisoformat(record["capture_time"]),
        time_source=TimeSource(record["time_source"]),
        arrival_time=datetime.fromisoformat(record["arrival_time"]),
        description=_description(record, vector) if "models" in record else None,
        unusable=Unusable(record["unusable"]) if "unusable" in record else None,
    )
    retention = Retention(
        state=PhotoState(status["state"]),
        photo_key=status.get("photo_key"),
        expire_time=datetime.fromisoformat(status["expire_time"]),
        starred=status.get("starred", False),
        rule=KeptBy(**status["rule"]) if "rule" in status else None,
    )
    return StoredEntry(entry, retention, status.get("caption"), version)


def _description(record: Json, vector: bytes) -> Description:
    captioner, tagger, space = record["models"]
    marks = _TAG.iter_unpack(base64.b64decode(record["marks"]))
    tags = [
        Tag(name, score / _SCORE_STEPS, _box(box))
        for name, (score, box) in zip(record["tags"], marks, strict=True)
    ]
    return Description(
        Caption(captioner, record["caption"], record["confidence"]),
        Tagging(tagger, tuple(tags)),
        Vector(space, _VALUES.take(np.frombuffer(vector, np.uint8)), record["baseline"]),
    )


def _marks(tag: Tag) -> bytes:
    return _TAG.pack(round(min(max(tag.score, 0), 1) * _SCORE_STEPS), _packed_box(tag.box))


@lru_cache(maxsize=4096)  # boxes lie on a coarse grid, so the same few recur
def _packed_box(box: Box | None) -> bytes:
    if box is None:
        return _NO_BOX
    edges = box.left, box.top, box.right, box.bottom
    return bytes(round(255 * min(max(edge, 0), 1)) for edge in edges)


@lru_cache(maxsize=4096)
def _box(packed: bytes) -> Box | None:
    return None if packed == _NO_BOX else Box(*(edge / 255 for edge in packed))
