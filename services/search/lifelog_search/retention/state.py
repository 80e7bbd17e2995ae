"""What has become of an entry's pixels."""

import enum
from dataclasses import dataclass
from datetime import datetime


class PhotoState(enum.StrEnum):
    HELD = "held"  # in its grace period
    KEPT = "kept"  # by a rule or a star
    EXPIRING = "expiring"  # claimed by expiry: nothing can keep it now
    GONE = "gone"


@dataclass(frozen=True)
class KeptBy:
    rule_id: str
    text: str
    reason: str


@dataclass(frozen=True)
class Retention:
    state: PhotoState
    photo_key: str | None
    expire_time: datetime
    """When the grace period ends. It is fixed as it begins, so a later setting cannot cut it."""
    starred: bool = False
    rule: KeptBy | None = None

    @property
    def kept(self) -> bool:
        return self.state is PhotoState.KEPT

    @property
    def has_photo(self) -> bool:
        return self.state in (PhotoState.HELD, PhotoState.KEPT)
