"""RetentionService."""

from collections.abc import AsyncIterator

from lifelog.errors import InvalidInputError
from lifelog.rpc.auth import Context, Scope, current_wearer, requires
from lifelog.rpc.conversions import timestamp_to_proto
from lifelog.v1 import retention_pb2 as pb
from lifelog.v1 import retention_pb2_grpc, search_pb2
from lifelog_search.batches import batched
from lifelog_search.entries.messages import entry_message
from lifelog_search.retention.forgetting import Forgetter
from lifelog_search.retention.keeper import Keeper
from lifelog_search.retention.ledger import Rule
from lifelog_search.retention.period import Period


class RetentionServicer(retention_pb2_grpc.RetentionServiceServicer):
    def __init__(self, keeper: Keeper, forgetter: Forgetter) -> None:
        self._keeper = keeper
        self._forgetter = forgetter

    @requires(Scope.WRITE)
    async def AddKeepRule(
        self, request: pb.AddKeepRuleRequest, context: Context
    ) -> pb.AddKeepRuleResponse:
        rule, saved = await self._keeper.add(current_wearer(), request.text)
        return pb.AddKeepRuleResponse(rule=_rule_message(rule), saved_count=saved)

    @requires(Scope.READ)
    async def ListKeepRules(
        self, request: pb.ListKeepRulesRequest, context: Context
    ) -> pb.ListKeepRulesResponse:
        rules = await self._keeper.ledger.rules(current_wearer())
        return pb.ListKeepRulesResponse(rules=map(_rule_message, rules))

    @requires(Scope.WRITE)
    async def RemoveKeepRule(
        self, request: pb.RemoveKeepRuleRequest, context: Context
    ) -> pb.RemoveKeepRuleResponse:
        expire_time = timestamp_to_proto(self._keeper.now() + self._keeper.grace)
        rule, released = await self._keeper.remove(current_wearer(), request.rule)
        return pb.RemoveKeepRuleResponse(
            rule=_rule_message(rule), released_count=released, expire_time=expire_time
        )

    @requires(Scope.READ)
    async def PreviewKeepRule(
        self, request: pb.PreviewKeepRuleRequest, context: Context
    ) -> AsyncIterator[pb.PreviewKeepRuleResponse]:
        period = Period.parse(request.period.start, request.period.end)
        async for batch in batched(self._keeper.preview(current_wearer(), request.text, period)):
            matches = (
                pb.KeepMatch(entry=entry_message(stored), kept_by=search_pb2.KeptBy(**vars(rule)))
                for stored, rule in batch
                if rule
            )
            yield pb.PreviewKeepRuleResponse(matches=matches, checked_count=len(batch))

    @requires(Scope.WRITE)
    async def StarEntry(
        self, request: pb.StarEntryRequest, context: Context
    ) -> pb.StarEntryResponse:
        starred = not request.remove
        stored = await self._keeper.star(current_wearer(), request.entry_id, starred=starred)
        return pb.StarEntryResponse(entry=entry_message(stored))

    @requires(Scope.WRITE)
    async def Forget(self, request: pb.ForgetRequest, context: Context) -> pb.ForgetResponse:
        wearer, force = current_wearer(), request.force
        period = Period.parse(request.period.start, request.period.end)
        if request.HasField("entries"):
            toll = await self._forgetter.forget_entries(wearer, request.entries.ids, force=force)
        # An empty period is more likely an app's mistake than a wish to lose everything.
        elif request.everything or period.start or period.end:
            toll = await self._forgetter.forget_period(wearer, period, force=force)
        else:
            raise InvalidInputError("name entries, a period with a start or an end, or everything")
        return pb.ForgetResponse(
            entry_count=toll.entries,
            photo_count=toll.photos,
            kept_count=toll.kept,
            rule_count=toll.rules,
            sample=[] if force else map(entry_message, toll.sample),
        )


def _rule_message(rule: Rule) -> pb.KeepRule:
    return pb.KeepRule(id=rule.id, text=rule.text, create_time=timestamp_to_proto(rule.create_time))
