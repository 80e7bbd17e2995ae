"""Requests to the cluster, in the dialect that Elasticsearch and OpenSearch share.

The `elasticsearch` client refuses OpenSearch, so this uses the transport beneath it.
"""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from elastic_transport import AsyncTransport, TransportError
from elastic_transport.client_utils import url_to_node_config

from lifelog.batching import Batcher
from lifelog.errors import LifelogError, UnavailableError
from lifelog_search.index.contract import MAX_BATCH, MAX_WAITING, SCAN_PAGE
from lifelog_search.index.elastic.settings import ElasticsearchSettings
from lifelog_search.index.records import Json

TIMEOUT_SECONDS = 10.0
BACKOFF_SECONDS = 0.05, 0.2, 0.8, 2.0
_BAD_REQUEST, _CONFLICT, _TOO_MANY_REQUESTS = 400, 409, 429


@dataclass(frozen=True)
class Write:
    action: str
    target: Json
    source: Json | None = None
    stamped: bool = False
    """Whether to set `change_us` to the moment of sending, for the change feed."""


class Cluster:
    def __init__(self, settings: ElasticsearchSettings) -> None:
        assert settings.elasticsearch_url
        url = str(settings.elasticsearch_url.get_secret_value())
        node = url_to_node_config(url, use_default_ports_for_scheme=True)
        headers = dict(node.headers)
        if key := settings.elasticsearch_api_key:
            headers["authorization"] = f"ApiKey {key.get_secret_value().strip()}"
        if ca_file := settings.elasticsearch_ca_file:
            if node.scheme != "https":
                raise LifelogError("LIFELOG_ELASTICSEARCH_CA_FILE needs an https URL")
            node = node.replace(ca_certs=str(ca_file))
        # No retries: a create that got through, sent again, would be called a duplicate.
        self._transport = AsyncTransport([node.replace(headers=headers)], max_retries=0)
        # It logs URLs and bodies, which hold wearer ids and captions.
        logging.getLogger("elastic_transport").setLevel(logging.CRITICAL)
        self._writes = Batcher("index writes", self._bulk, MAX_BATCH, MAX_WAITING)
        self._reads = Batcher("index reads", self._mget, MAX_BATCH, MAX_WAITING)
        self._last_stamp = 0

    async def request(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | None = None,
        *,
        allow: str | None = None,
        seconds: float = TIMEOUT_SECONDS,
    ) -> Any:
        """The reply's body. `allow` names an error type that is no failure."""
        for pause in (*BACKOFF_SECONDS, None):
            status, reply = await self._send(method, path, body, seconds)
            if status != _TOO_MANY_REQUESTS or pause is None:
                break
            await _back_off(pause)
        if status >= 300 and (allow is None or _cause(reply) != allow):
            raise _failure(status, reply)
        if isinstance(reply, dict) and reply.get("_shards", {}).get("failed"):
            raise UnavailableError("some of Elasticsearch's shards did not answer")
        return reply

    async def search(self, indices: str, body: Json, wearer: str | None = None) -> list[Json]:
        """The hits. For a wearer, only their shard is asked, and only their documents count."""
        query = {"allow_partial_search_results": "false"}
        if wearer is not None:
            query["routing"] = wearer
            mine = {"must": body["query"], "filter": {"term": {"wearer": wearer}}}
            body = {**body, "query": {"bool": mine}}
        body = {**body, "track_total_hits": False, "seq_no_primary_term": True}
        reply = await self.request("POST", f"/{indices}/_search?{urlencode(query)}", body)
        return list(reply["hits"]["hits"])

    async def scan(
        self, indices: str, body: Json, wearer: str | None = None
    ) -> AsyncIterator[Json]:
        """Every hit. The body's sort must leave no ties."""
        body = {**body, "size": SCAN_PAGE}
        while hits := await self.search(indices, body, wearer):
            for hit in hits:
                yield hit
            body["search_after"] = hits[-1]["sort"]

    async def get(self, target: Json) -> Json | None:
        """A document as of now, whether or not its index has been refreshed."""
        return await self._reads.submit(target)

    async def write(self, write: Write) -> bool:
        """False if the document exists for a create, or has changed for a versioned write."""
        return await self._writes.submit(write)

    async def close(self) -> None:
        await self._writes.drain()
        await self._reads.drain()
        await self._transport.close()

    async def _mget(self, targets: list[Json]) -> list[Json | Exception | None]:
        found: list[Json | Exception | None] = []
        for doc in (await self.request("POST", "/_mget", {"docs": targets}))["docs"]:
            if "error" in doc and _cause(doc) != "index_not_found_exception":
                found.append(_failure(503, doc))
            else:
                found.append(doc if doc.get("found") else None)
        return found

    async def _bulk(self, writes: list[Write]) -> list[bool | Exception]:
        """A bulk reply is 200 whatever became of its items. Only those turned away go again."""
        results: dict[int, bool | Exception] = {}
        waiting = list(range(len(writes)))
        for pause in (*BACKOFF_SECONDS, None):
            lines = [line for place in waiting for line in self._lines(writes[place])]
            status, reply = await self._send("POST", "/_bulk", lines, TIMEOUT_SECONDS)
            if status < 300:
                items = [item for each in reply["items"] for item in each.values()]
            else:
                items = [{"status": status, "error": {"type": _cause(reply)}}] * len(waiting)
            for place, item in zip(waiting, items, strict=True):
                results[place] = _outcome(item)
            refused = (item["status"] == _TOO_MANY_REQUESTS for item in items)
            waiting = [place for place, again in zip(waiting, refused, strict=True) if again]
            if not waiting or pause is None:
                break
            await _back_off(pause)
        return [results[place] for place in range(len(writes))]

    def _lines(self, write: Write) -> list[Json]:
        action = {write.action: write.target}
        if write.source is None:
            return [action]
        if not write.stamped:
            return [action, write.source]
        self._last_stamp = max(self._last_stamp + 1, time.time_ns() // 1000)
        return [action, {**write.source, "change_us": self._last_stamp}]

    async def _send(self, method: str, path: str, body: object, seconds: float) -> tuple[int, Any]:
        kind = "application/x-ndjson" if isinstance(body, list) else "application/json"
        try:
            meta, reply = await self._transport.perform_request(
                method,
                path,
                body=body,
                headers={"content-type": kind, "accept": "application/json"},
                request_timeout=seconds,
            )
        except TransportError as error:
            raise UnavailableError(
                f"no answer from Elasticsearch: {type(error).__name__}"
            ) from None
        return meta.status, reply


def version_of(doc: Json) -> str:
    return f"{doc['_seq_no']}/{doc['_primary_term']}"


def at_version(target: Json, version: str) -> Json:
    seq_no, primary_term = map(int, version.split("/"))
    return {**target, "if_seq_no": seq_no, "if_primary_term": primary_term}


def _outcome(item: Json) -> bool | Exception:
    if "error" not in item:
        return True
    return False if item["status"] == _CONFLICT else _failure(item["status"], item)


def _cause(reply: object) -> str:
    """Only the error's type: its reason may quote a wearer's text."""
    error = reply.get("error") if isinstance(reply, dict) else None
    return str(error.get("type")) if isinstance(error, dict) else "no cause given"


def _failure(status: int, reply: object) -> LifelogError:
    # A read-only index or an expired key is mended by an operator, and the photo should wait.
    kind = LifelogError if status == _BAD_REQUEST else UnavailableError
    return kind(f"Elasticsearch answered {status}: {_cause(reply)}")


async def _back_off(seconds: float) -> None:
    await asyncio.sleep(seconds * random.uniform(0.5, 1))
