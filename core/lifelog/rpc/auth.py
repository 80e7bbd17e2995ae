"""Who is calling, and what they may do."""

from __future__ import annotations

import contextlib
import enum
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

import grpc
import jwt

from lifelog.errors import InvalidInputError, PermissionDeniedError, UnauthenticatedError
from lifelog.folder import make_data_dir

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

_Method = TypeVar("_Method", bound=Callable[..., Any])
_ALGORITHM = "HS256"
_AUDIENCE = "lifelog"
_SHORTEST_SECRET = 32  # RFC 7518, section 3.2
_CLOCK_SKEW = timedelta(seconds=30)


class Scope(enum.StrEnum):
    """No scope implies another."""

    READ = "read"
    WRITE = "write"
    ADMIN = "admin"
    INTERNAL = "internal"


OWNER_SCOPES = frozenset({Scope.READ, Scope.WRITE, Scope.ADMIN})


@dataclass(frozen=True)
class Principal:
    wearer: str | None  # None for a service
    scopes: frozenset[Scope]


caller: ContextVar[Principal] = ContextVar("caller")


def current_wearer() -> str:
    """The wearer that the running call's credential names."""
    wearer = caller.get().wearer
    if wearer is None:
        raise PermissionDeniedError("this call needs a token that names a wearer")
    return wearer


def requires(scope: Scope) -> Callable[[_Method], _Method]:
    """Declare the scope that a servicer's method needs. One without it cannot be served."""

    def declare(method: _Method) -> _Method:
        vars(method)["scope"] = scope
        return method

    return declare


def check_id(value: str, kind: str) -> str:
    """Wearer and device ids go into topics, paths and keys, so their alphabet is small."""
    if not re.fullmatch(r"[a-z0-9_-]{1,64}", value):
        raise InvalidInputError(f"a {kind} id is 1 to 64 of the characters a-z, 0-9, _ and -")
    return value


class Authority:
    """Issues and verifies tokens: JWTs signed with a secret that all the services share."""

    def __init__(self, secret: str) -> None:
        # A secret that was put in a file or a Kubernetes Secret often gains a line ending.
        self._secret = secret.strip().encode()
        if len(self._secret) < _SHORTEST_SECRET:
            raise InvalidInputError(f"the secret must be at least {_SHORTEST_SECRET} bytes long")

    @classmethod
    def for_folder(cls, data_dir: Path, secret: str | None = None) -> Self:
        """Use the given secret, or else the folder's own, which is made on first use."""
        return cls(secret or _stored_secret(data_dir))

    def issue(self, principal: Principal, lifetime: timedelta) -> str:
        claims: dict[str, Any] = {
            "aud": _AUDIENCE,
            "exp": int(time.time() + lifetime.total_seconds()),
            "scope": " ".join(sorted(principal.scopes)),
        }
        if principal.wearer is not None:
            claims["sub"] = check_id(principal.wearer, "wearer")
        return jwt.encode(claims, self._secret, _ALGORITHM)

    def verify(self, token: str) -> Principal:
        try:
            claims = jwt.decode(
                token,
                self._secret,
                [_ALGORITHM],
                audience=_AUDIENCE,
                leeway=_CLOCK_SKEW,
                options={"require": ["exp"]},
            )
        except jwt.ExpiredSignatureError:
            raise UnauthenticatedError("the token has expired") from None
        except jwt.InvalidTokenError:
            raise UnauthenticatedError("the token was not issued for this server") from None
        return _principal(claims)


def claimed_principal(token: str) -> Principal:
    """What a token says of itself, for the client that holds it. Nothing is verified."""
    try:
        return _principal(jwt.decode(token, options={"verify_signature": False}))
    except jwt.InvalidTokenError:
        raise UnauthenticatedError("the token is not a JWT; `lifelog token` prints one") from None


def _principal(claims: dict[str, Any]) -> Principal:
    granted = str(claims.get("scope", "")).split()
    return Principal(
        wearer=check_id(str(claims["sub"]), "wearer") if "sub" in claims else None,
        scopes=frozenset(scope for scope in Scope if scope in granted),
    )


def _stored_secret(data_dir: Path) -> str:
    path = data_dir / "secret"
    if not path.exists():
        make_data_dir(data_dir)
        # The draft's mode is 0600. Linking it lets one of several racing processes win, whole.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                path.hardlink_to(draft.name)
    return path.read_text(encoding="utf-8-sig")
