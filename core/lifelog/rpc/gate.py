"""Whether a call may begin: its token, scope and peer, and its wearer's standing and rate."""

import asyncio
import time
from contextlib import AbstractContextManager, nullcontext

import jwt
from cachetools import LRUCache, TTLCache

from lifelog import wearers
from lifelog.errors import PermissionDeniedError, UnauthenticatedError
from lifelog.rpc.auth import FOREIGN_TOKEN, Authority, Context, Principal, Scope
from lifelog.rpc.oidc import Provider
from lifelog.rpc.rates import RateLimiter
from lifelog.rpc.tls import INTERNAL_NAME
from lifelog.settings import ServerSettings

_MAX_STANDINGS = 100_000
_MAX_OWN_TOKENS = 1024


class Gate:
    def __init__(
        self, settings: ServerSettings, authority: Authority, known: wearers.Wearers | None
    ) -> None:
        self._authority = authority
        self._provider = Provider(settings) if settings.oidc_issuer else None
        self._mutual_tls = settings.internal_tls is not None
        self._rates = (
            RateLimiter(settings.rate_limit, settings.rate_burst) if settings.rate_limit else None
        )
        self._wearers = known
        # A service sends one token with every photo, and checking it is a tenth of the call.
        self._own_tokens: LRUCache[str, Principal] = LRUCache(_MAX_OWN_TOKENS)
        # Holding the reading itself lets calls share it, and dates it from when it began.
        self._standings: TTLCache[str, asyncio.Task[wearers.Standing]] = TTLCache(
            _MAX_STANDINGS, wearers.STANDING_SECONDS
        )

    async def admit(self, context: Context, scope: Scope | None) -> Principal:
        """With no scope, any valid token will do."""
        principal = await self._verify(_bearer_token(context))
        if scope is not None and scope not in principal.scopes:
            raise PermissionDeniedError(f"this call needs a token with the {scope} scope")
        if scope is Scope.INTERNAL and self._mutual_tls and not _from_a_service(context):
            raise PermissionDeniedError(
                f"this call needs the internal port, and a certificate for {INTERNAL_NAME}"
            )
        await self.check_standing(principal)
        return principal

    def limiting(self, admitted: Principal) -> AbstractContextManager[None]:
        """Only once admitted, so that a revoked token cannot use up its wearer's share."""
        if self._rates and admitted.wearer is not None:
            return self._rates.call(admitted.wearer)
        return nullcontext()

    async def check_standing(self, principal: Principal) -> None:
        wearer = principal.wearer
        if wearer is None or self._wearers is None:
            return
        reading = self._standings.get(wearer)
        if reading is None or (reading.done() and (reading.cancelled() or reading.exception())):
            reading = self._standings[wearer] = asyncio.create_task(self._wearers.standing(wearer))
        standing = await asyncio.shield(reading)
        if standing.offboarded:
            raise UnauthenticatedError("the token's wearer has been offboarded")
        if standing.revoke_time is not None and principal.issue_time <= standing.revoke_time:
            raise UnauthenticatedError("the token has been revoked")

    async def _verify(self, token: str) -> Principal:
        if (known := self._own_tokens.get(token)) and time.time() < known.expire_time:
            return known
        try:
            header = jwt.get_unverified_header(token)
        except jwt.InvalidTokenError:
            raise UnauthenticatedError(FOREIGN_TOKEN) from None
        # The header only picks the verifier. Each holds to its own algorithms and keys.
        if self._provider and header.get("alg") != Authority.ALGORITHM:
            return await self._provider.verify(token, header.get("kid"))
        self._own_tokens[token] = principal = self._authority.verify(token)
        return principal


def _bearer_token(context: Context) -> str:
    header = str(dict(context.invocation_metadata() or ()).get("authorization", ""))
    scheme, _, token = header.partition(" ")
    if scheme.lower() != "bearer":
        raise UnauthenticatedError("send a token, as `authorization: Bearer TOKEN`")
    return token.strip()


def _from_a_service(context: Context) -> bool:
    """The authority may be a company's, which signs for other programs too."""
    return INTERNAL_NAME.encode() in context.auth_context().get("x509_subject_alternative_name", ())
