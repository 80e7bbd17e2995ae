"""How a client command reaches the services, wherever they run."""

from __future__ import annotations

import enum
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from lifelog.errors import InvalidInputError, UnauthenticatedError
from lifelog_cli.options import DEFAULT_WEARER

if TYPE_CHECKING:
    import grpc

    from lifelog.rpc.auth import Authority

# It never leaves this process's memory but for loopback, and must outlast the longest import.
_LOCAL_TOKEN_LIFETIME = timedelta(days=7)


class Needs(enum.Enum):
    """Which models to load first when no server is running. Any other loads when it is used."""

    LOG = enum.auto()
    TEXT_TOWER = enum.auto()
    IMAGE_TOWER = enum.auto()
    PIPELINE = enum.auto()


@dataclass(frozen=True)
class Connection:
    channel: grpc.Channel
    address: str
    token: str


@contextmanager
def connect(
    data_dir: Path | None, wearer: str | None, needs: Needs, *, operator: bool = False
) -> Iterator[Connection]:
    """Use LIFELOG_SERVER, or the server running on the data folder, or run the services here."""
    from lifelog.rpc.channels import open_channel
    from lifelog.rpc.status import translated_errors
    from lifelog.rpc.tls import Tls

    with ExitStack() as stack:
        tls = None
        if remote := _variable("LIFELOG_SERVER"):
            address, token = remote, _given_token()
            if ca_file := _variable("LIFELOG_CA_FILE"):
                tls = Tls(Path(ca_file).expanduser())
        else:
            token = _local_token(data_dir, wearer, operator)
            address = stack.enter_context(_local_server(folder(data_dir), needs))
        with open_channel(address, token, tls) as channel, translated_errors():
            if remote and wearer is not None:
                _check_wearer(channel, wearer)
            yield Connection(channel, address, token)


def folder(data_dir: Path | None) -> Path:
    from lifelog.folder import default_data_dir

    return data_dir.expanduser() if data_dir else default_data_dir()


def local_authority(data_dir: Path | None) -> Authority:
    from lifelog.rpc.auth import Authority

    return Authority.for_folder(folder(data_dir), _variable("LIFELOG_SECRET"))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _given_token() -> str:
    token = _variable("LIFELOG_TOKEN")
    if not token:
        raise UnauthenticatedError("LIFELOG_SERVER needs LIFELOG_TOKEN; `lifelog token` prints one")
    if not re.fullmatch(r"[\w-]+\.[\w-]+\.[\w-]+", token, re.ASCII):
        raise UnauthenticatedError("LIFELOG_TOKEN is not a JWT; `lifelog token` prints one")
    return token


def _check_wearer(channel: grpc.Channel, wanted: str) -> None:
    from lifelog.v1.account_pb2 import GetCallerRequest
    from lifelog.v1.account_pb2_grpc import AccountServiceStub

    named = AccountServiceStub(channel).GetCaller(GetCallerRequest()).wearer
    if not named:
        raise InvalidInputError("LIFELOG_TOKEN names no wearer")
    if named != wanted:
        raise InvalidInputError(f"LIFELOG_TOKEN is for the wearer {named}, not {wanted}")


def _local_token(data_dir: Path | None, wearer: str | None, operator: bool) -> str:
    from lifelog.rpc.auth import OWNER_SCOPES, Principal, Scope

    # Going on would read or change the local log when the user meant another.
    if _variable("LIFELOG_TOKEN"):
        raise InvalidInputError("LIFELOG_TOKEN needs LIFELOG_SERVER, such as 127.0.0.1:50051")
    if operator:
        principal = Principal(None, frozenset({Scope.OPERATOR}))
    else:
        principal = Principal(DEFAULT_WEARER if wearer is None else wearer, OWNER_SCOPES)
    return local_authority(data_dir).issue(principal, _LOCAL_TOKEN_LIFETIME)


@contextmanager
def _local_server(data_dir: Path, needs: Needs) -> Iterator[str]:
    from lifelog_cli.folder_lock import lock_or_find

    with lock_or_find(data_dir) as running:
        if running:
            yield running
            return

        from anyio.from_thread import start_blocking_portal

        from lifelog_cli.wiring import for_one_command

        with (
            start_blocking_portal(backend_options={"use_uvloop": True}) as portal,
            portal.wrap_async_context_manager(for_one_command(data_dir, needs)) as address,
        ):
            yield address
