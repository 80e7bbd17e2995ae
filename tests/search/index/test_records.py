import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.entries import make_entry, random_vector

from lifelog.domain import Vector
from lifelog_search.index.probe import code_of
from lifelog_search.index.records import entry_record, packed_vector, status_record, stored_entry


def round_trip(stored):
    entry = stored.entry
    record, status = entry_record(entry), status_record(stored)
    return stored_entry(entry.wearer, entry.id, record, packed_vector(entry), status, "")


@given(st.integers(0, 1000), st.floats(0, 1), st.floats(0, 1))
def test_rounding_barely_moves_a_cosine_and_happens_once(seed, outlier, score):
    values = random_vector(seed).values
    values[:2] = outlier, 1e-9
    vector = Vector("fake", values / np.linalg.norm(values))
    once = round_trip(make_entry(1, vector=vector, tags={"dog": score}))
    twice = round_trip(once)

    rounded, query = once.entry.description.vector, random_vector(seed + 1).values
    assert abs(rounded.values @ query - vector.values @ query) < 0.003
    assert code_of(rounded) == code_of(vector)
    assert np.array_equal(twice.entry.description.vector.values, rounded.values)
    assert twice.tags == once.tags
