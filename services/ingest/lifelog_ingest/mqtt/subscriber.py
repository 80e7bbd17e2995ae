"""Ingest as an MQTT 5 client of a separate broker, sharing the photos with its replicas."""

import asyncio
import hmac
from typing import NamedTuple, Self
from urllib.parse import unquote

import structlog
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from lifelog.errors import InvalidInputError, UnavailableError
from lifelog_ingest import metrics
from lifelog_ingest.fleet.fleet import Fleet, parse_topic
from lifelog_ingest.fleet.sharing import share, subscriptions
from lifelog_ingest.mqtt.delivery import deliver, note_wrong_topic
from lifelog_ingest.mqtt.link import Link
from lifelog_ingest.mqtt.topics import ALL_PHOTOS, PhotoTopic
from lifelog_ingest.pipeline import MAX_BYTES_IN_FLIGHT, Pipeline
from lifelog_ingest.settings import BrokerUrl, IngestSettings
from lifelog_ingest.tasks import Tasks

# Until then the broker keeps a stopped replica's photos, and keeps dealing it a share of new ones.
_SESSION_EXPIRY_SECONDS = 3600
_LOGIN_SECONDS = 10
_QUIET_SECONDS = 1

log = structlog.get_logger()


class Session(NamedTuple):
    """A broker tells sessions apart by one of these, or by both."""

    user: str
    client_id: str


class Subscriber:
    """A photo is acknowledged after its receipt, so the broker keeps it across a crash."""

    def __init__(
        self,
        url: BrokerUrl,
        settings: IngestSettings,
        pipeline: Pipeline,
        fleet: Fleet,
        borrowed: Session | None = None,
    ) -> None:
        self.session = borrowed or Session(unquote(url.username or ""), settings.mqtt_client_id)
        self._url = url
        self._settings = settings
        self._pipeline = pipeline
        self._fleet = fleet
        self._tasks = Tasks()
        self._latest: tuple[int, asyncio.Task[None]] | None = None
        self._unanswered: dict[int, tuple[MQTTMessage, asyncio.Task[None]]] = {}  # by packet id
        self._held_bytes = 0
        self._draining = False
        self._received = 0
        # When a borrowed session's owner returns, the broker evicts us, and we must stay away.
        client = _client(url, settings, self.session, reconnect=not borrowed)
        group = share_group(_password(url, settings))
        # A shared subscription is never sent retained messages, so a reconnect replays none.
        photos = f"{group}/{ALL_PHOTOS}", SubscribeOptions(qos=1, retainAsPublished=True)
        filters = [photos, *subscriptions(group)]
        self._filters = [name for name, _ in filters]
        self._link = Link(client, () if borrowed else filters, self._on_message)
        if not borrowed:
            share(fleet, client)
        self.address = client.host, client.port

    @property
    def subscribed(self) -> bool:
        return self._link.subscribed

    async def __aenter__(self) -> Self:
        metrics.BROKER_CONNECTED.set_function(lambda: self.subscribed)
        await self._link.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._draining = True
        await self._tasks.finish(self._settings.drain_seconds)
        await self._link.close()

    async def retire(self, session: Session) -> None:
        """Log in as another replica, end its share, answer its photos and delete its session."""
        heir = Subscriber(self._url, self._settings, self._pipeline, self._fleet, session)
        await heir._empty_and_end()

    async def _empty_and_end(self) -> None:
        try:
            await asyncio.wait_for(self._link.open(), _LOGIN_SECONDS)
        except TimeoutError:
            raise UnavailableError("the MQTT broker did not answer") from None
        try:
            # No broker says that a queue is empty. It is, if nothing follows the last answer.
            while True:
                idle_at = None if self._tasks else self._received
                await self._link.unsubscribe(self._filters)
                await asyncio.sleep(_QUIET_SECONDS)
                if idle_at == self._received:
                    break
            self._link.end_session()
        finally:
            self._draining = True
            await self._tasks.finish(0)
            await self._link.close()

    def _on_message(self, message: MQTTMessage, connection: int) -> None:
        if parse_topic(message.topic):
            return  # Only a borrowed session's reports come this way, and they are stale.
        self._received += 1
        if self._draining:
            return
        topic = PhotoTopic.parse(message.topic)
        original = self._original_of(message)
        if topic and message.retain and message.payload:
            # The broker's copy would outlast the grace period, and any forget.
            self._link.publish(message.topic, b"", retain=True).add_done_callback(_log_refusal)
        if topic is None:
            note_wrong_topic()
        elif original or (message.retain and not message.payload):  # the second deletes a photo
            topic = None
        elif self._overrun():
            metrics.DROPPED.labels("backlog").inc()
            topic = None
        if topic is None:
            message.payload = b""
            if not message.qos:
                return
        self._held_bytes += len(message.payload)
        earlier = self._latest[1] if self._latest and self._latest[0] == connection else None
        after = [task for task in (earlier, original) if task]
        task = self._tasks.start(self._handle(topic, message, connection, after))
        if message.qos:
            self._latest = connection, task
            if topic:
                self._unanswered[message.mid] = message, task

    def _original_of(self, message: MQTTMessage) -> asyncio.Task[None] | None:
        """Each reconnect brings the unanswered photos again. In an outage they would pile up."""
        first, task = self._unanswered.get(message.mid, (None, None))
        same = first and (first.topic, first.payload) == (message.topic, message.payload)
        return task if same else None

    def _overrun(self) -> bool:
        """Receive Maximum holds back QoS 1 messages, but nothing holds back QoS 0."""
        return (
            self._held_bytes > MAX_BYTES_IN_FLIGHT
            and len(self._tasks) > 2 * self._settings.photos_in_flight
        )

    async def _handle(
        self,
        topic: PhotoTopic | None,
        message: MQTTMessage,
        connection: int,
        after: list[asyncio.Task[None]],
    ) -> None:
        try:
            if topic:
                await self._answer(topic, message)
        finally:
            self._held_bytes -= len(message.payload)
            message.payload = b""
            if self._unanswered.get(message.mid, (None,))[0] is message:
                del self._unanswered[message.mid]
        if message.qos:
            if after:  # MQTT wants acknowledgements in the order of arrival
                await asyncio.wait(after)
            self._link.acknowledge(message, connection)

    async def _answer(self, topic: PhotoTopic, message: MQTTMessage) -> None:
        self._fleet.heard_from(topic.device)
        message.payload = data = bytes(message.payload)
        receipt = await deliver(
            self._pipeline, topic, data, redelivered=message.dup, has_room=False
        )
        if receipt:
            answer = self._link.publish(topic.receipt, receipt.to_json())
            await answer
            _log_refusal(answer)


def _log_refusal(answer: asyncio.Future[ReasonCode]) -> None:
    if (code := answer.result()).is_failure:
        log.error("the MQTT broker refused a message from ingest; check its ACL", reason=str(code))


def share_group(password: str) -> str:
    """Mosquitto's ACL lets anyone subscribe. A device that could name ingest's group would be
    dealt a share of everyone's photos, which the broker would then drop as not for its eyes."""
    return f"$share/lifelog-{hmac.new(password.encode(), b'group', 'sha256').hexdigest()[:32]}"


def _password(url: BrokerUrl, settings: IngestSettings) -> str:
    given = settings.mqtt_password and settings.mqtt_password.get_secret_value()
    return given or unquote(url.password or "")


def _client(
    url: BrokerUrl, settings: IngestSettings, session: Session, *, reconnect: bool
) -> Client:
    client = Client(
        CallbackAPIVersion.VERSION2,
        session.client_id,
        protocol=MQTTProtocolVersion.MQTTv5,
        manual_ack=True,
        reconnect_on_failure=reconnect,
    )
    if session.user:
        client.username_pw_set(session.user, _password(url, settings))
    secure = url.scheme == "mqtts"
    if secure:
        try:
            client.tls_set(str(settings.mqtt_ca_file) if settings.mqtt_ca_file else None)
        except OSError as error:
            raise InvalidInputError(f"cannot use LIFELOG_MQTT_CA_FILE: {error}") from error
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.SessionExpiryInterval = _SESSION_EXPIRY_SECONDS
    properties.ReceiveMaximum = settings.photos_in_flight
    host, port = (url.host or "").strip("[]"), url.port or (8883 if secure else 1883)
    client.connect_async(host, port, clean_start=False, properties=properties)
    return client
