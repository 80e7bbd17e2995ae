"""The answer that lets a sender delete a photo, or set it aside."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Literal, Self


@dataclass(frozen=True)
class Receipt:
    status: Literal["stored", "rejected"]
    sha256: str
    reason: str | None = None
    caption: str | None = None  # None for an unusable frame too
    duplicate: bool = False

    def to_json(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_json(cls, payload: bytes | bytearray) -> Self:
        """Fields that a newer server added are ignored."""
        received = json.loads(payload)
        return cls(**{field.name: received[field.name] for field in fields(cls)})
