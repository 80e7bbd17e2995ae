"""Faults that a healthy cluster will not show on demand, from a stand-in on loopback."""

import asyncio
import json
import logging
import ssl
import subprocess
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from support.processes import free_port

from lifelog.errors import LifelogError, UnavailableError
from lifelog_search.index.elastic import cluster as cluster_module
from lifelog_search.index.elastic.cluster import Cluster, Write
from lifelog_search.index.elastic.settings import ElasticsearchSettings


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(cluster_module, "BACKOFF_SECONDS", (0, 0))


@asynccontextmanager
async def cluster_with(handler, tls=None, user="", **settings):
    port = free_port()
    runner = web.ServerRunner(web.Server(handler, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
    url = f"{'https' if tls else 'http'}://{user}127.0.0.1:{port}"
    cluster = Cluster(ElasticsearchSettings(elasticsearch_url=url, **settings))
    try:
        yield cluster
    finally:
        await cluster.close()
        await runner.cleanup()


def failure(kind):
    return {"error": {"type": kind, "reason": "could not parse 'a private caption'"}}


async def test_each_item_of_a_bulk_has_its_own_fate_and_only_429s_go_again():
    statuses = {"new": [201], "old": [409], "bad": [400], "busy": [429, 201], "full": [429] * 3}
    sent = []

    async def handler(request):
        ids = [json.loads(line)["create"]["_id"] for line in (await request.text()).split()[::2]]
        sent.append(ids)
        codes = [statuses[each].pop(0) for each in ids]
        items = [{"create": {"status": c, **(failure("why") if c > 201 else {})}} for c in codes]
        return web.json_response({"errors": True, "items": items})

    async with cluster_with(handler) as cluster:
        writes = [cluster.write(Write("create", {"_id": each}, {})) for each in statuses]
        new, old, bad, busy, full = await asyncio.gather(*writes, return_exceptions=True)
    assert sent == [[*statuses], ["busy", "full"], ["full"]]
    assert (new, old, busy) == (True, False, True)
    assert (type(bad), str(bad)) == (LifelogError, "Elasticsearch answered 400: why")
    assert isinstance(full, UnavailableError)


async def test_a_whole_request_that_is_turned_away_goes_again():
    replies = [
        web.json_response(failure("circuit_breaking_exception"), status=429),
        web.json_response({"items": [{"delete": {"status": 404, "result": "not_found"}}]}),
        web.Response(status=429, text="from a proxy"),
        web.json_response({"hits": {"hits": []}}),
    ]

    async def handler(request):
        return replies.pop(0)

    async with cluster_with(handler) as cluster:
        assert await cluster.write(Write("delete", {"_id": "x"}))
        assert await cluster.search("entries", {"query": {}}) == []


async def test_a_write_with_no_answer_is_not_repeated_or_logged(caplog):
    caplog.set_level(logging.DEBUG)
    requests = []

    async def handler(request):
        requests.append(await request.text())
        request.transport.close()
        return web.Response()

    async with cluster_with(handler) as cluster:
        with pytest.raises(UnavailableError):
            await cluster.write(Write("create", {"routing": "anna"}, {}))
    assert len(requests) == 1
    assert "anna" not in caplog.text


async def test_half_an_answer_is_no_answer():
    async def handler(request):
        shards = {"_shards": {"failed": 1}} if "_search" in request.path else {}
        docs = [failure("no_shard_available_action_exception")]
        return web.json_response({**shards, "hits": {"hits": []}, "docs": docs})

    async with cluster_with(handler) as cluster:
        with pytest.raises(UnavailableError):
            await cluster.search("entries", {"query": {}})
        with pytest.raises(UnavailableError):
            await cluster.get({"_id": "x"})


async def echo_credential(request):
    return web.json_response({"credential": request.headers["authorization"]})


async def test_a_password_in_the_url_is_sent_as_basic_authentication():
    async with cluster_with(echo_credential, user="me:p%40ss@") as cluster:
        assert await cluster.request("GET", "/") == {"credential": "Basic bWU6cEBzcw=="}


@pytest.mark.servers
async def test_the_api_key_goes_only_to_a_server_that_the_authority_signed(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext".split()  # noqa: SIM905
    command += "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    trusting = {"elasticsearch_api_key": "a2V5\n", "elasticsearch_ca_file": certificate}
    async with cluster_with(echo_credential, tls, **trusting) as cluster:
        assert await cluster.request("GET", "/") == {"credential": "ApiKey a2V5"}
    async with cluster_with(echo_credential, tls, elasticsearch_api_key="a2V5") as cluster:
        with pytest.raises(UnavailableError, match="TlsError"):
            await cluster.request("GET", "/")
