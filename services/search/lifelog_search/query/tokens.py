"""Page tokens. They hold a place, never a permission: the wearer comes from the credential."""

import base64
import hashlib
from dataclasses import astuple
from typing import Annotated, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from lifelog.errors import InvalidInputError
from lifelog_search.index.filters import Filter
from lifelog_search.query.times import plausible

_Id = Annotated[str, StringConstraints(pattern="^[0-9a-f]{32}$")]
_Rank = tuple[Annotated[int, Field(ge=0, lt=2**15)], AwareDatetime, _Id]
_Time = Annotated[AwareDatetime, AfterValidator(plausible)]


class PageToken(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    request: str
    """A digest of the wearer and of all that must stay the same between pages."""

    now: _Time | None = None
    """So that "yesterday" stays the same day past midnight."""
    words_only: bool = False

    position: tuple[AwareDatetime, _Id] | None = None
    """In a list, the last entry given."""

    above: _Rank | None = None
    floor: _Rank | None = None
    """In a search, the window being read: from below one rank down to another."""
    last: tuple[float, AwareDatetime, _Id] | None = None
    """The last hit given from that window."""
    shown: tuple[tuple[int, int], ...] = ()
    """When folding, the first and last second of each run that has been given."""

    @classmethod
    def read(cls, text: str, wearer: str, where: Filter, *request: object) -> Self:
        """The token of a request's next page, or for no text, of its first."""
        parts = [sorted(part) if isinstance(part, frozenset) else part for part in astuple(where)]
        digest = hashlib.sha256(repr((wearer, parts, request)).encode()).hexdigest()[:24]
        if not text:
            return cls(request=digest)
        try:
            token = cls.model_validate_json(base64.urlsafe_b64decode(text))
        except ValueError:
            raise InvalidInputError("the page token is damaged") from None
        if token.request != digest:
            raise InvalidInputError("the page token belongs to another request")
        return token

    def but(self, **changes: object) -> Self:
        return self.model_validate({**dict(self), **changes})

    def __str__(self) -> str:
        return base64.urlsafe_b64encode(
            self.model_dump_json(exclude_defaults=True).encode()
        ).decode()
