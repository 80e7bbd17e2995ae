"""One device's MQTT 3.1.1 conversation with the embedded broker."""

import asyncio
import hashlib
import itertools
from dataclasses import dataclass
from typing import Any, TypeVar

from amqtt.adapters import BufferReader, StreamReaderAdapter
from amqtt.errors import MQTTError
from amqtt.mqtt import packet as kinds
from amqtt.mqtt.connack import UNACCEPTABLE_PROTOCOL_VERSION, ConnackPacket
from amqtt.mqtt.connect import ConnectPacket
from amqtt.mqtt.packet import MQTTFixedHeader, MQTTPacket
from amqtt.mqtt.pingresp import PingRespPacket
from amqtt.mqtt.puback import PubackPacket
from amqtt.mqtt.pubcomp import PubcompPacket
from amqtt.mqtt.publish import PublishPacket
from amqtt.mqtt.pubrec import PubrecPacket
from amqtt.mqtt.suback import SubackPacket
from amqtt.mqtt.subscribe import SubscribePacket
from amqtt.mqtt.unsuback import UnsubackPacket
from amqtt.mqtt.unsubscribe import UnsubscribePacket
from paho.mqtt.client import topic_matches_sub

Packet = TypeVar("Packet", bound=MQTTPacket[Any, Any, Any])

_MQTT_3_1_1 = b"\x00\x04MQTT\x04"
_MQTT_5 = b"\x00\x04MQTT\x05"
# Mosquitto's clients cannot read a 3.1.1 refusal once they have asked for 5, and retry for ever.
_MQTT_5_UNSUPPORTED_VERSION = b"\x20\x03\x00\x84\x00"
_REFUSED = 0x80
_MAX_CONTROL_BYTES = 8192
_MAX_FILTERS = 32
_MAX_UNSENT_BYTES = 2**20
_CONNECT_SECONDS = 10
_STALL_SECONDS = 60
_CHUNK_BYTES = 2**16


@dataclass(frozen=True)
class Publish:
    """A message whose payload is still on the wire."""

    topic: str
    size: int
    qos: int
    packet_id: int
    redelivered: bool


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._silence_seconds: float | None = None
        self._filters: dict[str, int] = {}
        self._sent = itertools.count()

    async def read_login(self) -> tuple[str, bytes]:
        async with asyncio.timeout(_CONNECT_SECONDS):
            header = await self._header()
            if header.packet_type != kinds.CONNECT:
                raise MQTTError("the first packet is not CONNECT")
            body = await self._control_body(header)
        if not body.startswith(_MQTT_3_1_1):
            if body.startswith(_MQTT_5):
                self._writer.write(_MQTT_5_UNSUPPORTED_VERSION)
            else:
                self.answer_login(UNACCEPTABLE_PROTOCOL_VERSION)
            raise MQTTError("the embedded broker speaks only MQTT 3.1.1")
        connect = await _parsed(ConnectPacket, header, body)
        self._silence_seconds = 1.5 * connect.keep_alive or None
        return connect.username or "", (connect.password or "").encode()

    def answer_login(self, code: int) -> None:
        self._send(ConnackPacket.build(0, code))

    async def next_publish(self) -> Publish | None:
        """Answer other packets until a message begins, or the device says goodbye."""
        while True:
            async with asyncio.timeout(self._silence_seconds):
                header = await self._header()
                if header.packet_type == kinds.PUBLISH:
                    return await self._publish(header)
                if header.packet_type == kinds.DISCONNECT:
                    return None
                await self._answer(header, await self._control_body(header))

    async def read_payload(self, publish: Publish) -> bytes:
        return b"".join([await self._chunk(size) for size in _chunk_sizes(publish.size)])

    async def skip_payload(self, publish: Publish) -> str:
        """Returns the SHA-256 of a payload that is never held whole."""
        digest = hashlib.sha256()
        for size in _chunk_sizes(publish.size):
            digest.update(await self._chunk(size))
        return digest.hexdigest()

    def acknowledge(self, publish: Publish) -> None:
        # QoS 2 needs no state here: a photo that arrives twice is stored once.
        if publish.qos:
            self._send(
                (PubackPacket if publish.qos == 1 else PubrecPacket).build(publish.packet_id)
            )

    def offer(self, topic: str, payload: bytes) -> None:
        """Send the message if the device subscribed to it."""
        levels = [qos for wanted, qos in self._filters.items() if topic_matches_sub(wanted, topic)]
        if levels:
            packet_id = next(self._sent) % 0xFFFF + 1 if max(levels) else None
            self._send(PublishPacket.build(topic, payload, packet_id, False, max(levels), False))

    def close(self) -> None:
        # A plain close would wait for ever on a device that has stopped reading.
        self._writer.transport.abort()

    async def _header(self) -> MQTTFixedHeader:
        if header := await MQTTFixedHeader.from_stream(StreamReaderAdapter(self._reader)):
            return header
        raise EOFError

    async def _control_body(self, header: MQTTFixedHeader) -> bytes:
        if header.remaining_length > _MAX_CONTROL_BYTES:
            raise MQTTError("a control packet is too long")
        return await self._reader.readexactly(header.remaining_length)

    async def _publish(self, header: MQTTFixedHeader) -> Publish:
        qos = header.flags >> 1 & 3
        id_length = 2 if qos else 0
        topic_length = int.from_bytes(await self._reader.readexactly(2))
        size = header.remaining_length - 2 - topic_length - id_length
        if size < 0 or qos == 3:
            raise MQTTError("a PUBLISH is malformed")
        topic = (await self._reader.readexactly(topic_length)).decode(errors="replace")
        packet_id = int.from_bytes(await self._reader.readexactly(id_length))
        return Publish(topic, size, qos, packet_id, bool(header.flags & PublishPacket.DUP_FLAG))

    async def _chunk(self, size: int) -> bytes:
        async with asyncio.timeout(_STALL_SECONDS):
            return await self._reader.readexactly(size)

    async def _answer(self, header: MQTTFixedHeader, body: bytes) -> None:
        packet_id = int.from_bytes(body[:2])
        match header.packet_type:
            case kinds.PINGREQ:
                self._send(PingRespPacket.build())
            case kinds.PUBREL:
                self._send(PubcompPacket.build(packet_id))
            case kinds.SUBSCRIBE:
                wanted = (await _parsed(SubscribePacket, header, body)).payload
                codes = [self._subscribe(*topic) for topic in (wanted.topics if wanted else ())]
                self._send(SubackPacket.build(packet_id, codes))
            case kinds.UNSUBSCRIBE:
                unwanted = (await _parsed(UnsubscribePacket, header, body)).payload
                for topic_filter in unwanted.topics if unwanted else ():
                    self._filters.pop(topic_filter, None)
                self._send(UnsubackPacket.build(packet_id))
            case kinds.PUBACK:
                pass  # A lost receipt is not sent again: the device resends, and gets another.
            case _:
                raise MQTTError("a packet is of a kind that no client may send")

    def _subscribe(self, topic_filter: str, qos: int) -> int:
        if len(self._filters) >= _MAX_FILTERS and topic_filter not in self._filters:
            return _REFUSED
        self._filters[topic_filter] = min(qos, 1)
        return self._filters[topic_filter]

    def _send(self, packet: MQTTPacket[Any, Any, Any]) -> None:
        if self._writer.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            self.close()
        if not self._writer.is_closing():
            self._writer.write(packet.to_bytes())


async def _parsed(kind: type[Packet], header: MQTTFixedHeader, body: bytes) -> Packet:
    try:
        packet: Packet = await kind.from_stream(BufferReader(body), header)
    except Exception as error:  # amqtt's have no common base
        raise MQTTError("a packet is malformed") from error
    return packet


def _chunk_sizes(total: int) -> list[int]:
    return [min(_CHUNK_BYTES, total - start) for start in range(0, total, _CHUNK_BYTES)]
