"""Mosquitto's own counts, as metrics. It drops photos without telling their sender or ingest.

The canary reads them, because the broker drops most when ingest is down or behind.
"""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

import structlog
from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from lifelog.errors import LifelogError
from lifelog_ingest.devices import Device
from lifelog_ingest.mqtt.link import Link
from lifelog_ingest.simulation.canary import WEARER
from lifelog_ingest.simulation.loop_client import LoopClient
from lifelog_ingest.simulation.target import Target, once_admitted

MONITOR = Device(WEARER, "monitor")

_PREFIX = "$SYS/broker/"
_SERIES = {
    "publish/messages/dropped": (CounterMetricFamily, "lifelog_broker_messages_dropped"),
    "store/messages/count": (GaugeMetricFamily, "lifelog_broker_stored_messages"),
    "store/messages/bytes": (GaugeMetricFamily, "lifelog_broker_stored_bytes"),
    "clients/connected": (GaugeMetricFamily, "lifelog_broker_clients"),
}

log = structlog.get_logger()


class BrokerStats(Collector):
    """A count that the broker is not giving is absent, not zero."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._latest: dict[str, float] = {}

    def collect(self) -> Iterator[Metric]:
        for topic, value in self._latest.copy().items():
            family, name = _SERIES[topic]
            yield family(name, f"The broker's {_PREFIX}{topic}.", value)

    async def run(self) -> None:
        pause = self._target.settings.canary_interval_seconds
        while True:
            try:
                password = (await self._target.enrol([MONITOR]))[MONITOR]
                link = await once_admitted(lambda: self._open(password))  # noqa: B023
            except LifelogError as error:
                log.warning("cannot read the broker's counts", reason=str(error))
                await asyncio.sleep(pause)
                continue
            try:
                while link.subscribed:  # noqa: ASYNC110
                    await asyncio.sleep(pause)
            finally:
                self._latest.clear()
                await link.close()

    async def _open(self, password: str) -> Link:
        client = LoopClient(CallbackAPIVersion.VERSION2)
        client.username_pw_set(MONITOR.username, password)
        if self._target.broker_tls:
            client.tls_set_context(self._target.broker_tls)
        client.connect_async(*self._target.broker)
        link = Link(client, [(f"{_PREFIX}#", 1)], self._on_message)
        await link.open()
        return link

    def _on_message(self, message: MQTTMessage, _connection: int) -> None:
        if (topic := message.topic.removeprefix(_PREFIX)) in _SERIES:
            with suppress(ValueError):
                self._latest[topic] = float(message.payload)
