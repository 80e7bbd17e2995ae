import asyncio
import contextlib
import itertools
import time
from datetime import timedelta

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub
from hypothesis import given
from hypothesis import strategies as st
from support.reflection import status_of

from lifelog.errors import RateLimitedError, UnauthenticatedError, UnavailableError
from lifelog.rpc import auth, guard, rates
from lifelog.rpc.limits import MAX_MESSAGE_BYTES
from lifelog.rpc.rates import RateLimiter
from lifelog.wearers import Standing

GET_CALLER = "/lifelog.v1.AccountService/GetCaller"


class Standings:
    def __init__(self, *answers):
        self.answers = list(answers)

    async def standing(self, wearer):
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        return answer


@given(st.lists(st.sampled_from([0, 0, 0.125, 0.5, 4]), max_size=60))
def test_no_stretch_of_time_has_more_than_the_burst_and_the_rate(gaps):
    now, passed = 0, []
    limiter = RateLimiter(2, 3, lambda: now)
    for gap in gaps:
        now += gap
        with contextlib.suppress(RateLimitedError):
            limiter.spend("ann")
            passed.append(now)
        assert gap < 0.5 or passed[-1] == now
    for (i, first), (j, last) in itertools.combinations(enumerate(passed), 2):
        assert j - i + 1 <= 3 + 2 * (last - first)


async def test_limit_holds_across_a_wearers_tokens_and_spares_others(start, token_for):
    server = await start(rate_limit=0.001, rate_burst=2)
    codes = [
        await asyncio.to_thread(status_of, server.address, GET_CALLER, token_for(wearer))
        for wearer in ("ann", "ann", "bob", None, None, None, "ann")
    ]
    assert codes == [grpc.StatusCode.OK] * 6 + [grpc.StatusCode.RESOURCE_EXHAUSTED]


async def test_one_wearers_open_streams_cannot_fill_the_server(start, metadata_for, monkeypatch):
    monkeypatch.setattr(rates, "MAX_OPEN_CALLS", 2)

    async def opened(wearer):
        call = ServerReflectionStub(channel).ServerReflectionInfo(metadata=metadata_for(wearer))
        with contextlib.suppress(grpc.RpcError, asyncio.InvalidStateError):
            await call.write(ServerReflectionRequest(list_services=""))
            await call.read()
        return call

    async with grpc.aio.insecure_channel((await start()).address) as channel:
        first, second, third, his = [await opened(name) for name in ("ann", "ann", "ann", "bob")]
        assert await third.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
        await first.done_writing()
        await first.code()
        for call in (second, his, await opened("ann")):
            await call.done_writing()
            assert await call.code() is grpc.StatusCode.OK


async def test_stranger_is_refused_before_the_request_is_read(start):
    async with grpc.aio.insecure_channel((await start()).address) as channel:
        never_sent = channel.stream_unary(GET_CALLER)(timeout=20)
        assert await never_sent.code() is grpc.StatusCode.UNAUTHENTICATED


async def test_strangers_health_watches_cannot_fill_the_server(start, monkeypatch):
    monkeypatch.setattr(guard, "MAX_CALLS_WITHOUT_TOKEN", 1)
    async with grpc.aio.insecure_channel((await start()).address) as channel:
        watch = health_pb2_grpc.HealthStub(channel).Watch
        first = watch(health_pb2.HealthCheckRequest())
        assert (await first.read()).status == health_pb2.HealthCheckResponse.SERVING
        second = watch(health_pb2.HealthCheckRequest(), timeout=20)
        assert await second.code() is grpc.StatusCode.RESOURCE_EXHAUSTED


async def test_bad_request_is_the_callers_fault(start, metadata_for):
    async with grpc.aio.insecure_channel((await start()).address) as channel:
        for requests, code in [
            ([], grpc.StatusCode.INVALID_ARGUMENT),
            ([b"\xff"], grpc.StatusCode.INVALID_ARGUMENT),
            ([bytes(MAX_MESSAGE_BYTES + 1)], grpc.StatusCode.RESOURCE_EXHAUSTED),
        ]:
            call = channel.stream_unary(GET_CALLER)(iter(requests), metadata=metadata_for())
            assert await call.code() is code


async def test_token_may_keep_its_files_line_ending(start, who, token_for):
    assert (await who((await start()).address, f"{token_for()}\r\n")).wearer == "me"


async def test_client_waits_out_a_limit_that_it_barely_passes(start, who, token_for):
    server = await start(rate_limit=5, rate_burst=1)
    assert [(await who(server.address, token_for())).wearer for _ in range(3)] == ["me"] * 3


async def test_token_that_has_been_accepted_still_expires(start, who, authority, monkeypatch):
    monkeypatch.setattr(auth, "_CLOCK_SKEW", timedelta())
    address = (await start()).address
    token = authority.issue(auth.Principal("me", auth.OWNER_SCOPES), timedelta(seconds=3))
    assert (await who(address, token)).wearer == "me"
    await asyncio.sleep(3)
    with pytest.raises(UnauthenticatedError, match="expired"):
        await who(address, token)


async def test_revocation_voids_earlier_tokens_only(start, who, token_for):
    earlier = token_for()
    server = await start(wearers=Standings(*[Standing(revoke_time=time.time())] * 2))
    with pytest.raises(UnauthenticatedError, match="revoked"):
        await who(server.address, earlier)
    assert (await who(server.address, token_for())).wearer == "me"


async def test_standing_that_cannot_be_read_admits_nobody_and_is_read_again(start, who, token_for):
    server = await start(wearers=Standings(UnavailableError("down"), Standing(offboarded=True)))
    with pytest.raises(UnauthenticatedError, match="offboarded"):
        await who(server.address, token_for())
