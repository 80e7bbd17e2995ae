"""Rules and stars: everything that moves a photo between held and kept."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from lifelog.errors import NotFoundError
from lifelog_search.batches import batched
from lifelog_search.index.contract import Index
from lifelog_search.index.filters import Filter
from lifelog_search.index.stored import StoredEntry
from lifelog_search.retention.chores import Chore, Chores
from lifelog_search.retention.ledger import Ledger, Rule, rule_id
from lifelog_search.retention.matchers import Matchers, space_of
from lifelog_search.retention.period import Period
from lifelog_search.retention.state import KeptBy, PhotoState

_HELD = Filter(states=frozenset({PhotoState.HELD}))
_HELD_OR_KEPT = Filter(states=frozenset({PhotoState.HELD, PhotoState.KEPT}))


@dataclass(frozen=True)
class Keeper:
    index: Index
    ledger: Ledger
    matchers: Matchers
    chores: Chores
    now: Callable[[], datetime]
    grace: timedelta

    async def add(self, wearer: str, text: str) -> tuple[Rule, int]:
        """The rule, and how many photos it saved from their grace period."""
        rule = Rule.of(text, self.now())
        await self.matchers.embed(wearer, [rule])
        return await self.adopt(wearer, rule)

    async def adopt(self, wearer: str, rule: Rule) -> tuple[Rule, int]:
        policy = await self.ledger.change(wearer, lambda policy: policy.with_rule(rule))
        # No chore is needed: if this is cut short, expiry still checks the rule.
        moved = await self._review(wearer, _HELD)
        return policy.rule(rule.id) or rule, moved[PhotoState.KEPT]

    async def remove(self, wearer: str, id_or_text: str) -> tuple[Rule, int]:
        """The rule, and how many photos began a new grace period for want of it."""
        policy = (await self.ledger.read(wearer)).policy
        rule = policy.rule(id_or_text) or policy.rule(rule_id(id_or_text))
        if rule is None:
            raise NotFoundError("no such keep rule")
        async with self.chores.doing(Chore(wearer=wearer)):
            await self.ledger.change(wearer, lambda policy: policy.without_rule(rule.id))
            return rule, await self.release(wearer)

    async def release(self, wearer: str) -> int:
        """Let go of what removed rules left: their photos and their vectors."""
        moved = await self._review(wearer, _HELD_OR_KEPT)
        await self.matchers.discard_others(wearer, await self.ledger.rules(wearer))
        return moved[PhotoState.HELD]

    async def preview(
        self, wearer: str, text: str, period: Period
    ) -> AsyncIterator[tuple[StoredEntry, KeptBy | None]]:
        """Each entry of the period under one rule or, with no text, under the wearer's rules."""
        trial = await self.matchers.trial(Rule.of(text, self.now())) if text else None
        rules = await self.ledger.rules(wearer)
        async for stored in self.index.scan(wearer, period.filter()):
            if trial:
                yield stored, trial.get(space_of(stored), trial[""]).match(stored)
            else:
                yield stored, await self.matchers.match(rules, stored)

    async def star(self, wearer: str, entry_id: str, *, starred: bool) -> StoredEntry:
        while stored := (await self.index.get(wearer, [entry_id])).get(entry_id):
            stored = replace(stored, retention=replace(stored.retention, starred=starred))
            stored = await self.judge(stored, await self.ledger.rules(wearer))
            if await self.index.update(stored):
                return stored
        raise NotFoundError("no such entry")

    async def judge(self, stored: StoredEntry, rules: tuple[Rule, ...]) -> StoredEntry:
        """The entry as these rules would have it. Nothing is written."""
        retention, kept_by = stored.retention, stored.retention.rule
        if not retention.has_photo:
            return stored
        # A rule that kept a photo goes on keeping it, whatever becomes of models and thresholds.
        if kept_by is None or all(rule.id != kept_by.rule_id for rule in rules):
            # A star needs no rule's word, so it works while the encoder is down.
            kept_by = None if retention.starred else await self.matchers.match(rules, stored)
        if kept_by or retention.starred:
            retention = replace(retention, state=PhotoState.KEPT, rule=kept_by)
        elif retention.kept:
            end = self.now() + self.grace
            retention = replace(retention, state=PhotoState.HELD, rule=None, expire_time=end)
        return replace(stored, retention=retention)

    async def settle(self, wearer: str, entries: Sequence[StoredEntry]) -> Counter[PhotoState]:
        """Bring entries in line with the current rules. Counts those that moved, by new state."""
        moved: Counter[PhotoState] = Counter()
        rules = await self.ledger.rules(wearer)
        while entries:
            judged = [(old, await self.judge(old, rules)) for old in entries]
            changes = [(old, new) for old, new in judged if new.retention != old.retention]
            written = await asyncio.gather(*(self.index.update(new) for _, new in changes))
            again = []
            for (old, new), won in zip(changes, written, strict=True):
                if not won:
                    again.append(old.entry.id)
                elif new.retention.state is not old.retention.state:
                    moved[new.retention.state] += 1
            # Whoever changed the rules meanwhile may have passed these entries before our write.
            applied, rules = rules, await self.ledger.rules(wearer)
            if rules != applied:
                again = [stored.entry.id for stored in entries]
            entries = list((await self.index.get(wearer, again)).values()) if again else []
        return moved

    async def _review(self, wearer: str, where: Filter) -> Counter[PhotoState]:
        moved: Counter[PhotoState] = Counter()
        async for batch in batched(self.index.scan(wearer, where)):
            moved += await self.settle(wearer, batch)
        return moved
