import asyncio
from datetime import timedelta

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from prometheus_client import REGISTRY, generate_latest

from lifelog import errors
from lifelog.logs import configure_logs
from lifelog.rpc import guard
from lifelog.rpc.auth import Authority, Principal, Scope, current_wearer, requires
from lifelog.rpc.channels import open_channel
from lifelog.rpc.server import LIVENESS, Server
from lifelog.rpc.status import translated_errors
from lifelog.settings import ServerSettings
from lifelog.v1.common_pb2 import Vector
from lifelog.v1.encoder_pb2 import EmbedRequest, EmbedResponse
from lifelog.v1.encoder_pb2_grpc import EncoderServiceServicer, EncoderServiceStub

SERVING = health_pb2.HealthCheckResponse.SERVING
NOT_SERVING = health_pb2.HealthCheckResponse.NOT_SERVING


class Probe(EncoderServiceServicer):
    """Does the given work, then replies with the caller's wearer."""

    def __init__(self, work=None):
        self._work = work

    @requires(Scope.READ)
    async def Embed(self, request, context):
        if self._work:
            await self._work()
        return EmbedResponse(vectors=[Vector(space=current_wearer())])

    Encode = Embed


async def ask(channel, **options):
    with translated_errors():
        reply = await asyncio.to_thread(
            EncoderServiceStub(channel).Embed, EmbedRequest(), **options
        )
    return reply.vectors[0].space


async def health(address, service=""):
    async with grpc.aio.insecure_channel(address) as channel:
        request = health_pb2.HealthCheckRequest(service=service)
        return (await health_pb2_grpc.HealthStub(channel).Check(request)).status


def raising(*failures):
    pending = list(failures)

    async def work():
        if pending:
            raise pending.pop(0)

    return work


async def test_overlapping_calls_each_see_their_own_wearer(serve, channel_for):
    address = await serve(Probe(asyncio.Barrier(2).wait))
    calls = [ask(channel_for(address, wearer)) for wearer in ("ann", "bob")]
    assert await asyncio.gather(*calls) == ["ann", "bob"]


async def test_bad_credentials_get_nothing(serve, authority):
    address = await serve(Probe())
    ann = Principal("ann", frozenset({Scope.READ}))
    for token, cause in [
        ("", "not issued"),
        (Authority("another secret" * 3).issue(ann, timedelta(hours=1)), "not issued"),
        (authority.issue(ann, -timedelta(hours=1)), "expired"),
    ]:
        with (
            open_channel(address, token) as channel,
            pytest.raises(errors.UnauthenticatedError, match=cause),
        ):
            await ask(channel)


async def test_no_scope_implies_another(serve, channel_for):
    channel = channel_for(await serve(Probe()), scopes=set(Scope) - {Scope.READ})
    with pytest.raises(errors.PermissionDeniedError, match="read scope"):
        await ask(channel)


async def test_token_without_a_wearer_reads_no_log(serve, channel_for):
    with pytest.raises(errors.PermissionDeniedError, match="names a wearer"):
        await ask(channel_for(await serve(Probe()), wearer=None))


async def test_method_without_a_scope_is_not_served(serve):
    class Careless(Probe):
        async def Encode(self, request, context): ...

    with pytest.raises(TypeError, match="EncoderService/Encode"):
        await serve(Careless())


@pytest.mark.parametrize(
    "kind",
    [
        errors.LifelogError,
        errors.InvalidInputError,
        errors.NotFoundError,
        errors.PermissionDeniedError,
        errors.ModelError,
    ],
)
async def test_error_arrives_as_it_was_raised_and_is_not_retried(serve, channel_for, kind):
    channel = channel_for(await serve(Probe(raising(kind("café is closed")))))
    with pytest.raises(kind, match="café is closed") as caught:
        await ask(channel)
    assert caught.type is kind


async def test_unavailable_is_retried(serve, channel_for):
    busy = raising(errors.UnavailableError("busy"), errors.UnavailableError("busy"))
    assert await ask(channel_for(await serve(Probe(busy)))) == "me"


async def test_unexpected_error_leaks_no_text(serve, channel_for, capsys):
    configure_logs("info")
    channel = channel_for(await serve(Probe(raising(KeyError("my diagnosis")))), "ann-private")
    with pytest.raises(errors.LifelogError, match="internal error") as caught:
        await ask(channel)
    logged = capsys.readouterr().err
    assert "KeyError" in logged
    for text in (str(caught.value), logged, generate_latest().decode()):
        assert "diagnosis" not in text
        assert "ann-private" not in text


async def test_calls_are_counted_by_method_and_code(serve, channel_for):
    labels = {"method": "/lifelog.v1.EncoderService/Embed", "code": "NOT_FOUND"}
    before = REGISTRY.get_sample_value("lifelog_rpc_calls_total", labels) or 0
    with pytest.raises(errors.NotFoundError):
        await ask(channel_for(await serve(Probe(raising(errors.NotFoundError("gone"))))))
    assert REGISTRY.get_sample_value("lifelog_rpc_calls_total", labels) == before + 1


async def test_call_without_a_deadline_is_given_one(serve, metadata_for, monkeypatch):
    monkeypatch.setattr(guard, "UNARY_DEADLINE_SECONDS", 0.05)
    async with grpc.aio.insecure_channel(await serve(Probe(asyncio.Event().wait))) as channel:
        call = EncoderServiceStub(channel).Embed(EmbedRequest(), metadata=metadata_for())
        assert await call.code() is grpc.StatusCode.DEADLINE_EXCEEDED


async def test_work_stops_at_the_callers_deadline(serve, channel_for):
    stopped = asyncio.Event()

    async def work():
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    with pytest.raises(errors.UnavailableError):
        await ask(channel_for(await serve(Probe(work))), timeout=1)
    await asyncio.wait_for(stopped.wait(), 10)


async def test_ready_only_once_warm(authority, metadata_for):
    async with Server(ServerSettings(grpc_port=0), authority) as server:
        assert await health(server.address) == NOT_SERVING
        assert await health(server.address, LIVENESS) == SERVING
        async with grpc.aio.insecure_channel(server.address) as channel:
            call = EncoderServiceStub(channel).Embed(EmbedRequest(), metadata=metadata_for())
            assert await call.code() is grpc.StatusCode.UNAVAILABLE
        async with server.serving([Probe()]):
            assert await health(server.address) == SERVING
            assert await health(server.address, "lifelog.v1.EncoderService") == SERVING


async def test_drain_fails_readiness_then_lets_running_calls_end(authority, channel_for):
    started = asyncio.Event()

    async def work():
        started.set()
        assert await health(server.address) == NOT_SERVING
        await asyncio.sleep(1.5)

    settings = ServerSettings(grpc_port=0, drain_delay_seconds=1)
    async with Server(settings, authority) as server, server.serving([Probe(work)]):
        call = asyncio.create_task(ask(channel_for(server.address)))
        await started.wait()
    assert await call == "me"


async def test_reflection_lists_services_to_a_token_only(serve, channel_for):
    address = await serve(Probe())
    mirror = ProtoReflectionDescriptorDatabase(channel_for(address, scopes=()))
    assert "lifelog.v1.EncoderService" in await asyncio.to_thread(mirror.get_services)
    with (
        grpc.insecure_channel(address) as channel,
        pytest.raises(errors.UnauthenticatedError),
        translated_errors(),
    ):
        await asyncio.to_thread(ProtoReflectionDescriptorDatabase(channel).get_services)


async def test_port_in_use_is_refused_not_shared(serve, authority):
    port = (await serve(Probe())).rpartition(":")[2]
    with pytest.raises(errors.UnavailableError, match="--grpc-port"):
        Server(ServerSettings(grpc_port=port), authority)
