"""Faults that callers act on. Their messages are safe to show and to log."""

import enum


class LifelogError(Exception):
    """A fault that Lifelog can name."""


class InvalidInputError(LifelogError):
    """The request is wrong, and would be wrong again."""


class Flaw(enum.StrEnum):
    """The kinds of bad photo, for counting. The error's message has the particulars."""

    NOT_AN_IMAGE = "not_an_image"
    DAMAGED = "damaged"
    TOO_LARGE = "too_large"
    CRASHES_DECODER = "crashes_decoder"


class BadPhotoError(InvalidInputError):
    """These bytes will never make an entry. No other fault earns a rejection."""

    def __init__(self, message: str, flaw: Flaw = Flaw.DAMAGED) -> None:
        super().__init__(message)
        self.flaw = flaw

    def bare(self) -> "BadPhotoError":
        """The same refusal without its frames, which hold the photo's bytes and pixels."""
        return BadPhotoError(str(self), self.flaw)


class NotFoundError(LifelogError):
    """No such thing exists for this wearer."""


class UnauthenticatedError(LifelogError):
    """The credential is missing, forged or expired."""


class PermissionDeniedError(LifelogError):
    """The credential is good, but not for this."""


class UnavailableError(LifelogError):
    """A passing fault, a full queue included: the same call may work later."""


class RateLimitedError(UnavailableError):
    """The wearer's calls come too fast."""


class ModelError(LifelogError):
    """A model is missing or damaged, or was given tensors that another model made."""
