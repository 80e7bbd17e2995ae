import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifelog_ingest.devices import Device
from lifelog_ingest.mqtt.topics import PhotoTopic

ids = st.text("az09_-", min_size=1, max_size=64)
names = st.text(
    st.characters(exclude_characters="/+#", exclude_categories=["Cc", "Cs"]), min_size=1
)


@given(ids, ids, names)
def test_topic_is_read_back(wearer, device, name):
    topic = PhotoTopic.parse(f"lifelog/v1/{wearer}.{device}/photos/{name}")
    assert topic == PhotoTopic(Device(wearer, device), name)
    assert topic.receipt == f"lifelog/v1/{wearer}.{device}/receipts/{name}"


@given(st.text("ab./+#\n"), st.text("ab./+#\n"))
def test_receipt_stays_under_the_senders_own_prefix(user, name):
    if topic := PhotoTopic.parse(f"lifelog/v1/{user}/photos/{name}"):
        assert topic.receipt.split("/") == ["lifelog", "v1", user, "receipts", name]
        assert not set(topic.receipt) & set("+#\n")


@pytest.mark.parametrize(
    "rest",
    [
        "me/photos/a",
        ".cam/photos/a",
        "Me.cam/photos/a",
        "me.cam.2/photos/a",
        "me.cam\n/photos/a",
        "me.cam/photos/",
        "me.cam/photos/a/b",
        "me.cam/receipts/a",
        "me.cam/photos/" + "a" * 256,
    ],
)
def test_malformed_topic_is_no_photo(rest):
    assert PhotoTopic.parse(f"lifelog/v1/{rest}") is None
