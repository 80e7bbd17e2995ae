"""Stored entries for tests that need no photos."""

import hashlib
from datetime import datetime, timedelta, timezone

import numpy as np
from support.fakes import SPACE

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
    entry_id,
)
from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.state import PhotoState, Retention

NOON = datetime(2026, 3, 10, 12, tzinfo=timezone(timedelta(hours=1)))  # a Tuesday


def random_vector(seed, space=SPACE, baseline=0.0):
    values = np.random.default_rng(seed).standard_normal(1024).astype(np.float32)
    return Vector(space, values / np.linalg.norm(values), baseline)


def make_entry(
    number,
    caption="a plain wall",
    *,
    wearer="me",
    time=None,
    tags=(),
    vector=None,
    device="glasses",
    state=PhotoState.GONE,
):
    """The photo taken `number` minutes after noon. With no caption, it is a dark frame."""
    sha256 = hashlib.sha256(str(number).encode()).hexdigest()
    arrival_time = NOON + timedelta(minutes=number, seconds=5)
    description = caption and Description(
        Caption("captioner", caption, 0.75),
        Tagging(
            "tagger",
            tuple(Tag(name, score, Box(0, 0.2, 0.6, 1)) for name, score in dict(tags).items()),
        ),
        vector or random_vector(abs(number)),
    )
    entry = Entry(
        id=entry_id(wearer, sha256),
        wearer=wearer,
        device=device,
        name=f"{number}.jpg",
        sha256=sha256,
        capture_time=time or NOON + timedelta(minutes=number),
        time_source=TimeSource.EXIF,
        arrival_time=arrival_time,
        description=description,
        unusable=None if caption else Unusable.DARK,
    )
    photo_key = None if state is PhotoState.GONE else f"{wearer}/{entry.id}"
    return StoredEntry(entry, Retention(state, photo_key, arrival_time))


def numbers(entries):
    return [int(stored.entry.name.removesuffix(".jpg")) for stored in entries]
