"""Every method of every service, found by reflection, against every kind of wrong token."""

import asyncio
import re
from datetime import timedelta
from pathlib import Path

import pytest
from grpc import StatusCode
from support.reflection import methods, status_of

from lifelog.rpc.auth import Authority, Principal, Scope
from lifelog_cli.wiring import Wiring
from lifelog_decoder.servicer import DecoderServicer
from lifelog_encoder.servicer import EncoderServicer
from lifelog_tagger.servicer import TaggerServicer

PROTOS = Path(__file__).parents[2] / "protos/lifelog/v1"
INTERNAL = re.compile(r"\.(Encoder|Tagger|Decoder|Recorder)Service/")
READS = re.compile(r"/(Get|List|Search|Find|Count|Watch|Preview|Export)\w*$")


@pytest.fixture
async def address(tmp_path, serve, describer):
    async with Wiring(data_dir=tmp_path) as wiring:
        search = await wiring.search(describer.encoder)
        ingest = await wiring.ingest(describer, search.recorder, mqtt=False)
        yield await serve(
            EncoderServicer(describer.encoder),
            TaggerServicer(describer.tagger),
            DecoderServicer(describer.decoder),
            *search.servicers,
            *ingest.servicers,
        )


@pytest.fixture
async def offered(address, token_for):
    return await asyncio.to_thread(methods, address, token_for())


async def test_every_method_in_the_protos_is_served(offered):
    declared = re.findall(r"rpc (\w+)", "".join(path.read_text() for path in PROTOS.iterdir()))
    served = [method.rpartition("/")[2] for method in offered if method.startswith("/lifelog.")]
    assert sorted(served) == sorted(declared)


async def test_missing_forged_or_expired_token_gets_nothing(address, offered, authority):
    anyone = Principal("ann", frozenset(Scope))
    forged = Authority("x" * 32).issue(anyone, timedelta(hours=1))
    expired = authority.issue(anyone, -timedelta(hours=1))
    for method in offered:
        for token in (None, forged, expired):
            code = await asyncio.to_thread(status_of, address, method, token)
            assert code is StatusCode.UNAUTHENTICATED, method


async def test_one_scope_opens_each_method(address, offered, token_for):
    for method in (method for method in offered if method.startswith("/lifelog.")):
        opening = [
            scope
            for scope in Scope
            if await asyncio.to_thread(status_of, address, method, token_for("ann", {scope}))
            is not StatusCode.PERMISSION_DENIED
        ]
        assert len(opening) == 1, method
        assert (opening == [Scope.INTERNAL]) == bool(INTERNAL.search(method)), method
        assert opening != [Scope.READ] or READS.search(method), method


async def test_empty_request_is_never_an_internal_error(address, offered, token_for):
    for method in offered:
        code = await asyncio.to_thread(status_of, address, method, token_for("ann", Scope))
        assert code in (StatusCode.OK, StatusCode.INVALID_ARGUMENT, StatusCode.NOT_FOUND), method
