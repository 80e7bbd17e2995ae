"""The indices and their mappings.

    {prefix}-entries-2026.03   entries, by the month they arrived in
    {prefix}-ids               which month each id lies in; once deleted, its mark in the feed
    {prefix}-notes

An id is only unique within one index, and a photo may be sent again in any month, so an id is
claimed in `ids` first. Arrival, unlike capture, cannot be set to 1970 by a camera's clock.
"""

from dataclasses import dataclass

from lifelog.errors import LifelogError
from lifelog_search.index.elastic.cluster import Cluster
from lifelog_search.index.records import Json

VERSION = 1

_KEYWORD = {"type": "keyword"}
_TERM = {"type": "keyword", "doc_values": False}
_LONG = {"type": "long"}
_FOR_SCRIPTS = {"type": "long", "index": False}
_KEPT_AS_IS = {"type": "object", "enabled": False}
_IN_THE_FEED = {"wearer": _KEYWORD, "id": _KEYWORD, "change_us": _LONG}

_PROPERTIES: dict[str, Json] = {
    "entries-*": {
        **_IN_THE_FEED,
        **dict.fromkeys(["capture_us", "local_us", "expire_us", "arrival_us"], _LONG),
        **dict.fromkeys(["weekday", "minute"], {"type": "short"}),  # noqa: RUF024
        **dict.fromkeys(["device", "state", "space", "terms"], _TERM),
        **dict.fromkeys(["baseline", "code"], _FOR_SCRIPTS),
        **dict.fromkeys(["entry", "status"], _KEPT_AS_IS),
        "vector": {"type": "binary"},
    },
    "ids": {**_IN_THE_FEED, "month": _KEYWORD},
    "notes": {"wearer": _KEYWORD, "key": _KEYWORD, "body": {"type": "text", "index": False}},
}


@dataclass(frozen=True)
class Layout:
    prefix: str

    def index(self, name: str) -> str:
        return f"{self.prefix}-{name}"

    def entries(self, month: str = "*") -> str:
        return self.index(f"entries-{month}")

    @staticmethod
    def target(index: str, wearer: str, key: str) -> Json:
        # Wearers share shards, so routing alone would let one read another's id.
        return {"_index": index, "_id": f"{wearer}:{key}", "routing": wearer}

    async def prepare(self, cluster: Cluster, shards: int) -> None:
        ids = self.index("ids")
        found = await cluster.request("GET", f"/{ids}/_mapping", allow="index_not_found_exception")
        for index in [] if "error" in found else found.values():
            if (version := index["mappings"].get("_meta", {}).get("version")) != VERSION:
                raise LifelogError(f"{ids} has format {version}, and this Lifelog reads {VERSION}")
        for name, properties in _PROPERTIES.items():
            template = {
                "index_patterns": [self.index(name)],
                "priority": 500,
                "version": VERSION,
                "template": {"settings": _settings(shards), "mappings": _mappings(properties)},
            }
            path = f"/_index_template/{self.index(name.removesuffix('-*'))}"
            await cluster.request("PUT", path, template, seconds=60)
        for name in "ids", "notes":
            path = f"/{self.index(name)}"
            await cluster.request(
                "PUT", path, allow="resource_already_exists_exception", seconds=60
            )


def _settings(shards: int) -> Json:
    return {
        "number_of_shards": shards,
        "auto_expand_replicas": "0-1",
        # The default too, but left unset it lapses on a shard that nobody is searching.
        "refresh_interval": "1s",
        # By default an expunge passes over segments in which under a tenth was deleted.
        "merge.policy.expunge_deletes_allowed": 0,
    }


def _mappings(properties: Json) -> Json:
    return {
        "_meta": {"version": VERSION},
        "_routing": {"required": True},
        "dynamic": "strict",
        "properties": properties,
    }
