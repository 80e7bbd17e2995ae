"""Makes matchers. Rules' vectors are stored, so arrivals and expiry do not wait on the encoder."""

import base64
from collections.abc import Sequence

import numpy as np
from cachetools import TTLCache
from numpy.typing import NDArray

from lifelog.stages import Encoder
from lifelog_search.index.contract import Notes
from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.ledger import Rule
from lifelog_search.retention.matching import Matcher, prompt
from lifelog_search.retention.state import KeptBy

_VECTORS = "rule-vector/"
_CACHED_RULES = 20_000


class Matchers:
    def __init__(self, notes: Notes, encoder: Encoder) -> None:
        self._notes = notes
        self._encoder = encoder
        # They lapse because a space that the encoder lacks now may be the one it is moving to.
        self._cache: TTLCache[tuple[str, str], tuple[tuple[Rule, ...], Matcher]] = TTLCache(
            _CACHED_RULES, ttl=300, getsizeof=lambda value: len(value[0])
        )

    async def match(self, rules: tuple[Rule, ...], stored: StoredEntry) -> KeptBy | None:
        """Raises a LifelogError, and so never says no, when a rule cannot be embedded."""
        if not rules:
            return None
        key = wearer, space = stored.entry.wearer, space_of(stored)
        # The rules are compared and not hashed, which for a hundred takes longer than matching.
        if (cached := self._cache.get(key)) is None or cached[0] != rules:
            vectors = await self._vectors(wearer, rules, space) if space else {}
            cached = self._cache[key] = rules, Matcher(rules, vectors)
        return cached[1].match(stored)

    async def embed(self, wearer: str, rules: Sequence[Rule]) -> None:
        vectors = await self._encoder.embed([prompt(rule) for rule in rules])
        bodies = {
            _key(rule, vector.space): base64.b64encode(vector.values.astype("<f4").data).decode()
            for rule, vector in zip(rules, vectors, strict=True)
        }
        await self._notes.put(wearer, bodies)

    async def trial(self, rule: Rule) -> dict[str, Matcher]:
        """Matchers by space for a rule that is not stored. That of "" serves any other space."""
        [vector] = await self._encoder.embed([prompt(rule)])
        return {"": Matcher([rule], {}), vector.space: Matcher([rule], {rule.id: vector.values})}

    async def discard_others(self, wearer: str, rules: Sequence[Rule]) -> None:
        ids = {rule.id for rule in rules}
        keys = [key async for key, _ in self._notes.scan(wearer, _VECTORS)]
        await self._notes.delete(wearer, [key for key in keys if key.split("/")[1] not in ids])

    async def _vectors(
        self, wearer: str, rules: Sequence[Rule], space: str
    ) -> dict[str, NDArray[np.float32]]:
        keys = {_key(rule, space): rule for rule in rules}
        notes = await self._notes.get(wearer, keys)
        if missing := [rule for key, rule in keys.items() if key not in notes]:
            await self.embed(wearer, missing)
            notes = await self._notes.get(wearer, keys)
        return {
            keys[key].id: np.frombuffer(base64.b64decode(note.body), "<f4")
            for key, note in notes.items()
        }


def space_of(stored: StoredEntry) -> str:
    return stored.entry.description.vector.space if stored.entry.description else ""


def _key(rule: Rule, space: str) -> str:
    return f"{_VECTORS}{rule.id}/{space}"
