"""Simulated glasses, for the demo, the canary and load. They hold photos in memory only."""

import asyncio
import hashlib
import ssl
from pathlib import Path
from typing import Self

from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from lifelog.errors import InvalidInputError
from lifelog_ingest.devices import Device
from lifelog_ingest.mqtt.link import Link
from lifelog_ingest.mqtt.topics import PhotoTopic
from lifelog_ingest.receipts import Receipt
from lifelog_ingest.simulation.loop_client import LoopClient

WINDOW = 4


class SimulatedGlasses:
    def __init__(
        self,
        host: str,
        port: int,
        username: str,
        password: str,
        window: int = WINDOW,
        resend_seconds: float = 30,
        ca_file: Path | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._device = Device.from_username(username)
        self._window = asyncio.Semaphore(window)
        self._resend_seconds = resend_seconds
        self._waiting: dict[asyncio.Future[Receipt], tuple[str, str]] = {}
        client = LoopClient(CallbackAPIVersion.VERSION2)
        client.username_pw_set(username, password)
        client.max_inflight_messages_set(window)
        if tls or ca_file:
            client.tls_set_context(tls or ssl.create_default_context(cafile=ca_file))
        client.connect_async(host, port)
        self._link = Link(client, [(PhotoTopic(self._device, "+").receipt, 1)], self._on_receipt)

    async def __aenter__(self) -> Self:
        await self._link.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._link.close()

    async def send(self, name: str, data: bytes) -> Receipt:
        """Send until a receipt for these very bytes comes. Calls past the window wait."""
        topic = PhotoTopic(self._device, name)
        if PhotoTopic.parse(topic.photo) != topic:
            raise InvalidInputError("a photo's name is 1 to 255 characters, without /, + or #")
        async with self._window:
            receipt: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
            self._waiting[receipt] = topic.receipt, hashlib.sha256(data).hexdigest()
            try:
                while not receipt.done():
                    await self._link.publish(topic.photo, data)
                    await asyncio.wait([receipt], timeout=self._resend_seconds)
                return receipt.result()
            finally:
                del self._waiting[receipt]

    def _on_receipt(self, message: MQTTMessage, _connection: int) -> None:
        receipt = Receipt.from_json(message.payload)
        for waiter, wanted in self._waiting.items():
            if wanted == (message.topic, receipt.sha256) and not waiter.done():
                waiter.set_result(receipt)
