"""Against the real broker, with the settings and the ACL that the project ships."""

import asyncio
from functools import partial

import pytest
from prometheus_client import REGISTRY
from support.broker import shipped_config
from support.fakes import jpeg
from support.ingest import mosquitto_pub, run, until
from support.processes import free_port, mosquitto

from lifelog.errors import UnauthenticatedError, UnavailableError
from lifelog_ingest.devices import Device, DeviceRegistry
from lifelog_ingest.fleet.fleet import Fleet
from lifelog_ingest.glasses import SimulatedGlasses
from lifelog_ingest.mqtt import subscriber
from lifelog_ingest.pipeline import Pipeline
from lifelog_ingest.retries import TRIES

pytestmark = pytest.mark.servers


def dropped(cause):
    return REGISTRY.get_sample_value("lifelog_ingest_messages_dropped_total", {"cause": cause})


@pytest.fixture
def credential(tmp_path):
    registry = DeviceRegistry(tmp_path / "devices.passwd")
    registry.add(Device("other", "cam"))
    return registry.add(Device("me", "cam"))


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def broker(tmp_path, port, credential):
    config = shipped_config(tmp_path)
    return lambda extra="": mosquitto(tmp_path, f"{extra}\n{config}", port)


@pytest.fixture
def replica(opened, port):
    def replica(number=0, scheme="mqtt", mqtt_password="pw", **changes):
        url = f"{scheme}://ingest-{number}@127.0.0.1:{port}"
        return opened(mqtt_url=url, mqtt_password=mqtt_password, **changes)

    return replica


@pytest.fixture
def glasses(port, credential):
    login = credential.username, credential.password
    return lambda **options: SimulatedGlasses("127.0.0.1", port, *login, **options)


@pytest.fixture
def publish(port, credential, tmp_path):
    async def publish(number, *options, user="me.cam"):
        (tmp_path / "photo").write_bytes(jpeg("red", number))
        topic = f"lifelog/v1/{user}/photos/{number:02}"
        assert await mosquitto_pub(port, credential, topic, tmp_path / "photo", *options) == 0

    return publish


async def test_photos_get_receipts_through_the_shipped_acl(broker, replica, glasses):
    with broker():
        async with replica(), glasses() as sender:
            good, bad = await asyncio.gather(sender.send("a", jpeg("blue")), sender.send("b", b"x"))
    assert (good.caption, bad.reason) == ("a blue wall", "not an image")


async def test_device_cannot_publish_as_another(broker, replica, publish, log):
    with broker():
        async with replica():
            await publish(1, "-q", 1, user="other.cam")
            await publish(2, "-q", 1)
            await until(lambda: log.entries)
    assert log.names == ["02"]


async def test_device_cannot_read_anothers_receipts(broker, replica, publish, port, tmp_path, log):
    other = DeviceRegistry(tmp_path / "devices.passwd").add(Device("third", "cam"))
    login = "-h", "127.0.0.1", "-p", port, "-u", other.username, "-P", other.password
    listen = "mosquitto_sub", *login, "-t", "#", "-c", "-i", "listener", "-q", 1
    with broker(), (tmp_path / "heard").open("w") as heard:
        async with replica():
            assert await run(*listen, "-E") == 0
            await publish(1, "-q", 1)
            await until(lambda: log.entries)
        await run(*listen, "-W", 1, stdout=heard)
    assert not (tmp_path / "heard").read_bytes()


async def test_device_cannot_draw_a_share_of_the_photos(
    broker, replica, publish, port, tmp_path, log
):
    other = DeviceRegistry(tmp_path / "devices.passwd").add(Device("third", "cam"))
    login = "-h", "127.0.0.1", "-p", port, "-u", other.username, "-P", other.password
    photos = f"{subscriber.share_group(other.password)}/lifelog/v1/+/photos/+"
    with broker():
        async with replica():
            assert await run("mosquitto_sub", *login, "-t", photos, "-c", "-i", "a", "-E") == 0
            await publish(1, "-q", 1)
            await publish(2, "-q", 1)
            await until(lambda: len(log.entries) == 2)


async def test_replicas_share_the_photos_and_each_holds_only_its_limit(
    broker, replica, glasses, log
):
    log.open.clear()
    with broker():
        async with (
            replica(0, photos_in_flight=3),
            replica(1, photos_in_flight=3),
            glasses(window=20) as sender,
        ):
            sent = asyncio.gather(*(sender.send(f"{n}", jpeg("red", n)) for n in range(20)))
            await until(lambda: log.waiting >= 6)
            await asyncio.sleep(0.2)
            assert log.waiting == 6
            log.open.set()
            assert not any(receipt.duplicate for receipt in await sent)


@pytest.mark.parametrize("qos", [0, 1])
async def test_sender_with_no_retry_loses_nothing_across_a_restart(
    broker, replica, publish, log, qos
):
    with broker():
        log.open.clear()
        async with replica(photos_in_flight=4, drain_seconds=0):
            for number in range(8):
                await publish(number, "-q", qos)
            await until(lambda: log.waiting == 4)
        for number in range(8, 12):
            await publish(number, "-q", qos)
        log.open.set()
        async with replica(photos_in_flight=4):
            await until(lambda: len(log.entries) == 12)


async def test_ingest_waits_for_the_broker_and_outlives_its_restart(
    broker, replica, glasses, log, stack
):
    started = asyncio.create_task(stack.enter_async_context(replica()))
    await asyncio.sleep(0.2)
    assert not started.done()
    log.open.clear()
    with broker():
        await started
        sender = await stack.enter_async_context(glasses(resend_seconds=2))
        receipt = asyncio.create_task(sender.send("a", jpeg("red")))
        await until(lambda: log.waiting)
    log.open.set()
    with broker():
        assert (await asyncio.wait_for(receipt, 30)).status == "stored"
        assert (await sender.send("b", jpeg("blue"))).status == "stored"
    assert log.names == ["a", "b"]


async def test_reconnects_in_an_outage_neither_pile_photos_up_nor_shed_them(
    broker, replica, publish, log, stack, monkeypatch
):
    monkeypatch.setattr(subscriber, "MAX_BYTES_IN_FLIGHT", 1)
    before, deliveries = dropped("backlog"), []
    on_message = subscriber.Subscriber._on_message
    monkeypatch.setattr(
        subscriber.Subscriber, "_on_message", lambda *event: deliveries.append(on_message(*event))
    )
    log.open.clear()
    with broker():
        await stack.enter_async_context(replica(photos_in_flight=1))
        await publish(1, "-q", 1)
        await until(lambda: log.waiting)
    for _ in range(3):
        deliveries.clear()
        with broker():
            await until(lambda: deliveries)
    assert dropped("backlog") == before
    deliveries.clear()
    with broker():
        await until(lambda: deliveries)
        log.open.set()
        # Mosquitto restores queues but not shared subscriptions, which ingest makes again.
        await until(lambda: REGISTRY.get_sample_value("lifelog_ingest_broker_connected"))
        await publish(2, "-q", 1)
        await until(lambda: log.names == ["01", "02"])


async def test_photo_that_keeps_failing_frees_its_place(broker, replica, publish, log):
    log.faults = [UnavailableError()] * 3 + [RuntimeError()] * (TRIES - 3)
    with broker():
        async with replica(photos_in_flight=1):
            await publish(1, "-q", 1)
            await publish(2, "-q", 1)
            await until(lambda: log.entries)
    assert log.names == ["02"]


async def test_retained_photo_is_taken_once(broker, replica, publish, log):
    with broker():
        async with replica():
            await publish(1, "-q", 1, "--retain")
            await until(lambda: log.entries)
        log.entries.clear()
        async with replica():
            await publish(2, "-q", 1)
            await until(lambda: log.entries)
    assert log.names == ["02"]


async def test_broker_keeps_no_copy_of_a_retained_photo(
    broker, replica, publish, log, port, tmp_path
):
    login = "-h", "127.0.0.1", "-p", port, "-u", "ingest-1", "-P", "pw"
    look = "mosquitto_sub", *login, "-t", "lifelog/v1/+/photos/+", "-F", "%t", "-W", 1
    rejected = "lifelog_ingest_photos_total", {"outcome": "rejected"}
    before = REGISTRY.get_sample_value(*rejected)
    with broker(), (tmp_path / "held").open("w") as held:
        await publish(1, "-q", 1, "--retain")  # with no ingest to see it
        async with replica():
            await publish(2, "-q", 1, "--retain")
            await until(lambda: log.entries)
            await publish(3, "-q", 1)
            await until(lambda: len(log.entries) == 2)
        await run(*look, stdout=held)
    assert (tmp_path / "held").read_text().split() == ["lifelog/v1/me.cam/photos/01"]
    assert REGISTRY.get_sample_value(*rejected) == before


async def test_malformed_topics_are_counted_and_block_nothing(
    replica, publish, log, tmp_path, port
):
    before = dropped("topic")
    with mosquitto(tmp_path, port=port):
        async with replica(photos_in_flight=1):
            for user in ("me", "Me.cam", "a.b.c", "me.cam"):
                await publish(1, "-q", 1, user=user)
            await until(lambda: log.entries)
    assert dropped("topic") == before + 3


async def test_flood_at_qos_0_is_shed_not_hoarded(
    replica, publish, log, tmp_path, port, monkeypatch
):
    monkeypatch.setattr(subscriber, "MAX_BYTES_IN_FLIGHT", 1)
    before = dropped("backlog")
    log.open.clear()
    with mosquitto(tmp_path, port=port):
        async with replica(photos_in_flight=1):
            for number in range(6):
                await publish(number)
            await until(lambda: dropped("backlog") == before + 3)
            log.open.set()
    assert log.names == ["00", "01", "02"]


async def test_wrong_password_stops_the_start(broker, replica):
    with broker(), pytest.raises(UnauthenticatedError):
        await replica(mqtt_password="wrong").__aenter__()


async def test_tls(broker, replica, glasses, certificate):
    with broker(f"certfile {certificate}\nkeyfile {certificate}"):
        async with (
            replica(scheme="mqtts", mqtt_ca_file=certificate),
            glasses(ca_file=certificate) as sender,
        ):
            assert (await sender.send("a", jpeg("red"))).status == "stored"


async def test_reports_sent_during_a_restart_strand_no_photo(
    broker, replica, publish, log, port, credential, tmp_path
):
    """With `queue_qos0_messages`, Mosquitto skips a waiting photo for each report behind it."""
    (tmp_path / "request").write_text("what time is it?")
    request = "lifelog/v1/me.cam/time/request", tmp_path / "request"
    with broker():
        async with replica(photos_in_flight=2):
            pass
        for number in range(4):
            await publish(number, "-q", 1)
        assert await mosquitto_pub(port, credential, *request, "-q", 1) == 0
        async with replica(photos_in_flight=2):
            await until(lambda: len(log.entries) == 4)


@pytest.fixture
async def survivor(settings, describer, log, port):
    """Ingest 0, which is to retire the session of ingest 1."""
    own = settings(mqtt_url=f"mqtt://ingest-0@127.0.0.1:{port}", mqtt_password="pw")
    pipeline = Pipeline(own, describer, log)
    survivor = subscriber.Subscriber(own.mqtt_url, own, pipeline, Fleet())
    yield partial(survivor.retire, subscriber.Session("ingest-1", "any"))
    await pipeline.close()


async def test_stalled_session_is_kept_and_goes_back_to_its_owner(
    broker, replica, survivor, publish, log, monkeypatch
):
    monkeypatch.setattr(subscriber, "_QUIET_SECONDS", 0.05)
    log.open.clear()
    with broker():
        async with replica(1):
            pass
        for number in range(3):
            await publish(number, "-q", 1)
        retiring = asyncio.create_task(survivor())
        await until(lambda: log.waiting == 3)
        await asyncio.wait([retiring], timeout=0.5)
        assert not retiring.done()
        async with replica(1):
            with pytest.raises(UnavailableError):
                await retiring
            log.open.set()
            await publish(3, "-q", 1)
            await until(lambda: len(log.entries) == 4)
