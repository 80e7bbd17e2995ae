"""Faults that callers act on. Their messages are safe to show and to log."""


class LifelogError(Exception):
    """A fault that Lifelog can name."""


class InvalidInputError(LifelogError):
    """The request is wrong, and would be wrong again."""


class BadPhotoError(InvalidInputError):
    """These bytes will never make an entry. No other fault earns a rejection."""


class NotFoundError(LifelogError):
    """No such thing exists for this wearer."""


class UnauthenticatedError(LifelogError):
    """The credential is missing, forged or expired."""


class PermissionDeniedError(LifelogError):
    """The credential is good, but not for this."""


class UnavailableError(LifelogError):
    """A passing fault, a full queue included: the same call may work later."""


class ModelError(LifelogError):
    """A model is missing or damaged, or was given tensors that another model made."""
