"""A paho-mqtt client for asyncio. Its network thread only hands events to the loop."""

import asyncio
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Any

import structlog
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from lifelog.errors import PermissionDeniedError, UnauthenticatedError, UnavailableError

_BAD_CREDENTIAL = ("Bad user name or password", "Not authorized")
_LONGEST_RECONNECT_PAUSE_SECONDS = 5
_ANSWER_SECONDS = 10

log = structlog.get_logger()


class Link:
    """Stays connected, and subscribed to its filters, from `open` to `close`."""

    def __init__(
        self,
        client: Client,
        filters: Sequence[tuple[str, Any]],  # each with its QoS, or its MQTT 5 options
        on_message: Callable[[MQTTMessage, int], None],
    ) -> None:
        self._client = client
        self._filters = list(filters)
        self._loop = asyncio.get_running_loop()
        self._opened: asyncio.Future[None] = self._loop.create_future()
        self._unconfirmed: dict[int, asyncio.Future[ReasonCode]] = {}
        self._connection = 0  # counted by the network thread
        self.subscribed = False

        on_loop = self._on_loop
        client.on_socket_open = _send_without_delay
        client.on_connect = lambda _c, _u, _f, code, _p: on_loop(self._connected, code)
        client.on_connect_fail = _log_failure_to_connect
        client.on_disconnect = self._disconnected
        client.on_subscribe = lambda _c, _u, _m, codes, _p: on_loop(self._answered, codes[0])
        client.on_unsubscribe = lambda _c, _u, mid, codes, _p: on_loop(
            self._confirmed, mid, codes[0]
        )
        client.on_publish = lambda _c, _u, mid, code, _p: on_loop(self._confirmed, mid, code)
        client.on_message = lambda _c, _u, message: on_loop(on_message, message, self._connection)
        client.reconnect_delay_set(1, _LONGEST_RECONNECT_PAUSE_SECONDS)

    async def open(self) -> None:
        """Wait for the broker for as long as it takes, but not if it refuses the credential."""
        self._client.loop_start()
        try:
            await self._opened
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        self._client.disconnect()
        await asyncio.to_thread(self._client.loop_stop)

    def end_session(self) -> None:
        """Disconnect, and have the broker drop the session with whatever it still holds."""
        properties = Properties(PacketTypes.DISCONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = 0
        self._client.disconnect(properties=properties)

    async def unsubscribe(self, filters: list[str]) -> None:
        """Returns once the broker has dealt with this, and so with all that was sent before."""
        if (mid := self._client.unsubscribe(filters)[1]) is None:
            raise UnavailableError("the connection to the MQTT broker has ended")
        self._unconfirmed[mid] = self._loop.create_future()
        try:
            code = await asyncio.wait_for(self._unconfirmed[mid], _ANSWER_SECONDS)
        except TimeoutError:
            raise UnavailableError("the MQTT broker did not answer") from None
        if code.is_failure:
            raise PermissionDeniedError(f"the MQTT broker refused to unsubscribe: {code}")

    def publish(
        self, topic: str, payload: bytes, *, retain: bool = False
    ) -> asyncio.Future[ReasonCode]:
        """Resolves to the broker's answer. paho sends the message again after a reconnect."""
        mid = self._client.publish(topic, payload, qos=1, retain=retain).mid
        self._unconfirmed[mid] = self._loop.create_future()
        return self._unconfirmed[mid]

    def acknowledge(self, message: MQTTMessage, connection: int) -> None:
        # On a later connection, the same packet id may stand for another message.
        if connection == self._connection:
            self._client.ack(message.mid, message.qos)

    def _on_loop(self, callback: Callable[..., None], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(callback, *arguments)

    def _connected(self, code: ReasonCode) -> None:
        if not code.is_failure:
            if self._filters:
                self._client.subscribe(self._filters)
            elif not self._opened.done():
                self._opened.set_result(None)
        elif str(code) in _BAD_CREDENTIAL and not self._opened.done():
            refusal = UnauthenticatedError("the MQTT broker refused the user name or password")
            self._opened.set_exception(refusal)
        else:
            log.warning("the MQTT broker refused the connection; retrying", reason=str(code))

    def _disconnected(self, _client: Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        self._connection += 1
        if self.subscribed and code.is_failure:
            log.warning("lost the MQTT broker; reconnecting", reason=str(code))
        self._on_loop(setattr, self, "subscribed", False)

    def _answered(self, code: ReasonCode) -> None:
        self.subscribed = not code.is_failure
        refusal = f"the MQTT broker refused the subscription: {code}"
        if self._opened.done():
            if code.is_failure:
                log.error(refusal)
        elif code.is_failure:
            self._opened.set_exception(PermissionDeniedError(refusal))
        else:
            self._opened.set_result(None)

    def _confirmed(self, mid: int, code: ReasonCode) -> None:
        if (waiter := self._unconfirmed.pop(mid, None)) and not waiter.done():
            waiter.set_result(code)


def _log_failure_to_connect(_client: Client, _: Any) -> None:
    # paho passes no cause, but calls this while it handles the exception.
    log.warning("cannot reach the MQTT broker; retrying", reason=str(sys.exception()))


def _send_without_delay(_client: Client, _: Any, connection: Any) -> None:
    # Nagle's algorithm would hold each small packet back for up to 40 ms.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
