"""Keeps a stock Mosquitto in step with the registry, through its password file, ACL and SIGHUP.

Its dynamic security plugin would need no sidecar, but has no ACL patterns in 2.0: each device would
need a role of its own.
"""

import asyncio
import os
import re
import signal
import time
from pathlib import Path

import structlog

from lifelog.durable import whole_file
from lifelog.errors import InvalidInputError
from lifelog_ingest.admin.settings import RegistrySettings
from lifelog_ingest.devices import DeviceRegistry, hashed

_DEVICE_ACL = """\
# Written by Lifelog at each start. A device's user name is {wearer}.{device}.
pattern write lifelog/v1/%u/photos/+
pattern read lifelog/v1/%u/receipts/+
pattern write lifelog/v1/%u/time/request
pattern read lifelog/v1/%u/time/answer
pattern write lifelog/v1/%u/status

user lifelog-canary.monitor
topic read $SYS/broker/#
"""
_INGEST_ACL = """
user {user}
topic readwrite lifelog/v1/+/photos/+
topic write lifelog/v1/+/receipts/+
topic read lifelog/v1/+/time/request
topic write lifelog/v1/+/time/answer
topic read lifelog/v1/+/status
topic readwrite lifelog/v1/+/contact
"""
_INGEST_USER = re.compile(r"ingest-\d+")
_CHOSEN_PASSWORD_ITERATIONS = 1000
_START_SECONDS = 20
_RENEWAL_SECONDS = 3600

log = structlog.get_logger()


class Mosquitto:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def prepare(self, settings: RegistrySettings, registry: DeviceRegistry) -> None:
        """Give each ingest replica a user. Its name is its client id, and so names its session."""
        password = settings.mqtt_password and settings.mqtt_password.get_secret_value()
        if not password:
            raise InvalidInputError("LIFELOG_MOSQUITTO_DIR needs LIFELOG_MQTT_PASSWORD, for ingest")
        replicas = [f"ingest-{number}" for number in range(settings.ingest_replicas)]
        with registry.editing() as users:
            for user in list(filter(_INGEST_USER.fullmatch, users)):
                del users[user]
            users |= dict.fromkeys(replicas, hashed(password.encode(), _CHOSEN_PASSWORD_ITERATIONS))
        # After the users, since a start-up script takes this file to mean that both are there.
        with whole_file(self._folder / "lifelog.acl") as file:
            rules = [_DEVICE_ACL, *(_INGEST_ACL.format(user=user) for user in replicas)]
            file.write("".join(rules).encode())
        self.reload()

    def reload(self) -> bool:
        """Mosquitto then rereads its files, and drops each client whose password has changed."""
        deadline = time.monotonic() + _START_SECONDS
        try:
            pid = int((self._folder / "mosquitto.pid").read_text())
            # It names itself before it can take the signal, which until then would kill it.
            while not _takes_hangups(pid):
                if time.monotonic() > deadline:
                    raise TimeoutError("it is still starting")
                time.sleep(0.05)
            os.kill(pid, signal.SIGHUP)
        except (OSError, ValueError) as error:
            log.warning("cannot tell Mosquitto to reload; is it running?", reason=str(error))
            return False
        return True

    async def follow_renewals(self) -> None:
        """Only a reload makes Mosquitto read a renewed certificate."""
        while True:
            await asyncio.sleep(_RENEWAL_SECONDS)
            await asyncio.to_thread(self.reload)


def _takes_hangups(pid: int) -> bool:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    # A killed broker leaves its pid behind, and the number may be another program's by now.
    if status["Name"] != "mosquitto" or status["State"].startswith("Z"):
        raise ProcessLookupError(f"process {pid} is not Mosquitto")
    return bool(int(status["SigCgt"], 16) >> (signal.SIGHUP - 1) & 1)
