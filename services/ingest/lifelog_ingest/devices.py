"""Which devices may send photos. The registry is a Mosquitto password file, so either broker can
read it."""

import base64
import hashlib
import hmac
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from filelock import FileLock

from lifelog.errors import InvalidInputError, LifelogError, NotFoundError
from lifelog.folder import make_data_dir
from lifelog.rpc.auth import check_id

_VERSION = 1
# Shaped like a user, because mosquitto_passwd refuses a line without a colon.
_VERSION_KEY = "# lifelog device registry version"
# Mosquitto's own default. Passwords are 192 random bits, so stretching would add nothing.
_ITERATIONS = 101
_HASH = re.compile(r"\$7\$(\d+)\$([^$]+)\$[^$]+")


@dataclass(frozen=True)
class Device:
    wearer: str
    name: str

    def __post_init__(self) -> None:
        check_id(self.wearer, "wearer")
        check_id(self.name, "device")

    @classmethod
    def from_username(cls, username: str) -> Self:
        wearer, _, name = username.partition(".")
        return cls(wearer, name)

    @property
    def username(self) -> str:
        return f"{self.wearer}.{self.name}"


@dataclass(frozen=True)
class Credential:
    username: str
    password: str = field(repr=False)


class DeviceRegistry:
    """Blocking, and safe across processes. Users that are not devices, such as ingest, are kept."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, device: Device) -> Credential:
        # Hex, since a password that began with a dash would be taken for an option.
        password = secrets.token_hex(24)
        with self._editing() as users:
            if device.username in users:
                raise InvalidInputError(
                    f"the device {device.name} exists; revoke it first to get a new password"
                )
            users[device.username] = _hashed(password.encode(), os.urandom(12), _ITERATIONS)
        return Credential(device.username, password)

    def revoke(self, device: Device) -> None:
        with self._editing() as users:
            if users.pop(device.username, None) is None:
                raise NotFoundError(f"no device is named {device.name}")

    def devices_of(self, wearer: str) -> list[Device]:
        usernames = sorted(user for user in self._read() if user.startswith(f"{wearer}."))
        return [Device.from_username(username) for username in usernames]

    def verify(self, device: Device, password: bytes) -> bool:
        if not (stored := _HASH.fullmatch(self._read().get(device.username, ""))):
            return False
        offered = _hashed(password, base64.b64decode(stored[2]), int(stored[1]))
        return hmac.compare_digest(offered, stored[0])

    def _read(self) -> dict[str, str]:
        try:
            lines = self._path.read_text(encoding="utf-8-sig").splitlines()
        except FileNotFoundError:
            return {}
        except (OSError, UnicodeDecodeError) as error:
            raise LifelogError(f"cannot read the device registry: {error}") from error
        pairs = (line.strip().partition(":") for line in lines if line.strip())
        users = {user: secret for user, _, secret in pairs}
        if (version := users.pop(_VERSION_KEY, str(_VERSION))) != str(_VERSION):
            raise LifelogError(f"the device registry is version {version}; upgrade Lifelog")
        return users

    @contextmanager
    def _editing(self) -> Iterator[dict[str, str]]:
        make_data_dir(self._path.parent)
        with FileLock(f"{self._path}.lock"):
            users = self._read()
            yield users
            draft = Path(f"{self._path}.new")
            draft.touch(0o600)
            if self._path.exists():  # an operator may have opened it to the broker's group
                shutil.copymode(self._path, draft)
            with draft.open("w", encoding="utf-8") as file:
                file.write(f"{_VERSION_KEY}:{_VERSION}\n")
                file.writelines(f"{user}:{secret}\n" for user, secret in users.items())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
            # Without this, a power cut could bring a revoked device back.
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _hashed(password: bytes, salt: bytes, iterations: int) -> str:
    digest = hashlib.pbkdf2_hmac("sha512", password, salt, iterations)
    return f"$7${iterations}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
