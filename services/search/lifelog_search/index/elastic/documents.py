"""Entries as documents, and filters and probes as queries."""

import base64

from lifelog_search.index.elastic.cluster import version_of
from lifelog_search.index.fields import (
    Between,
    HasTerm,
    OneOf,
    conditions,
    fields_of,
    microseconds,
)
from lifelog_search.index.filters import Filter
from lifelog_search.index.probe import ALL_TERMS, CODE_BITS, SAME_SPACE, Probe
from lifelog_search.index.records import (
    Json,
    entry_record,
    packed_vector,
    status_record,
    stored_entry,
)
from lifelog_search.index.stored import StoredEntry

# A field's values reach a script sorted, so each part of a code has its place in its top bits.
_PART_BITS = 57
_IN_SPACE = 1024  # added to the count of terms found, so that `_score` tells the script both

_ROUGH = f"""
    int found = (int) _score % {_IN_SPACE};
    int points = found * (int) params.points_per_term;
    if (found > 0 && found == (int) params.terms) points += {ALL_TERMS};
    if (_score < {_IN_SPACE}) return points;
    List stored = (List) doc['code'];
    List code = (List) params.code, mask = (List) params.mask;
    for (int i = 0; i < {-(-CODE_BITS // _PART_BITS)}; i++) {{
        points -= Long.bitCount(((long) stored.get(i) ^ (long) code.get(i)) & (long) mask.get(i));
    }}
    if ((boolean) params.less_baseline) points -= (int) doc['baseline'].value;
    return points + {SAME_SPACE};
"""


def document(stored: StoredEntry) -> Json:
    entry, fields = stored.entry, fields_of(stored)
    return {
        **fields._asdict(),
        "wearer": entry.wearer,
        "id": entry.id,
        "arrival_us": microseconds(entry.arrival_time),
        "code": _placed(fields.code) if fields.code else None,
        "entry": entry_record(entry),
        "status": status_record(stored),
        "vector": base64.b64encode(packed_vector(entry)).decode() or None,
    }


def stored_from(doc: Json) -> StoredEntry:
    source = doc["_source"]
    return stored_entry(
        source["wearer"],
        source["id"],
        source["entry"],
        base64.b64decode(source["vector"] or ""),
        source["status"],
        version=f"{doc['_index']} {version_of(doc)}",
    )


def filter_query(where: Filter) -> Json:
    must: list[Json] = []
    must_not: list[Json] = []
    for condition in conditions(where):
        match condition:
            case Between(field, start, end, inside):
                (must if inside else must_not).append({"range": {field: {"gte": start, "lt": end}}})
            case OneOf(field, values):
                must.append({"terms": {field: list(values)}})
            case HasTerm(term):
                must.append({"term": {"terms": term}})
    return {"bool": {"filter": must, "must_not": must_not}}


def probe_query(probe: Probe, where: Filter) -> Json:
    """Constant scores only: BM25 would draw on the other wearers in the shard."""
    reach = [_worth(1, "terms", term) for term in probe.terms]
    if probe.space is not None:
        reach.append(_worth(_IN_SPACE, "space", probe.space))
    params = {
        "terms": len(probe.terms),
        "points_per_term": probe.points_per_term,
        "code": _parts(probe.code),
        "mask": _parts(probe.mask),
        "less_baseline": probe.less_baseline,
    }
    reached = {"should": reach, "minimum_should_match": 1, "filter": filter_query(where)}
    script = {"source": _ROUGH, "params": params}
    return {"script_score": {"query": {"bool": reached}, "script": script}}


def _worth(points: int, field: str, value: str) -> Json:
    return {"constant_score": {"filter": {"term": {field: value}}, "boost": points}}


def _parts(bits: bytes) -> list[int]:
    whole = int.from_bytes(bits)
    return [whole >> shift & (1 << _PART_BITS) - 1 for shift in range(0, CODE_BITS, _PART_BITS)]


def _placed(code: bytes) -> list[int]:
    return [place << _PART_BITS | part for place, part in enumerate(_parts(code))]
