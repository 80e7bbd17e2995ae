"""`lifelog device`"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lifelog_cli.connection import Needs, connect
from lifelog_cli.options import DataDir, Json, Wearer
from lifelog_cli.output import print_json, print_line, warn

if TYPE_CHECKING:
    from lifelog.v1.ingest_pb2_grpc import IngestServiceStub

app = typer.Typer(name="device", help="Let cameras send photos over MQTT.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Of a-z, 0-9, _ and -.")]
_RELOAD = "This takes effect when the broker reloads the device registry (Mosquitto: SIGHUP)."


@app.command()
def add(name: Name, wearer: Wearer = None, as_json: Json = False, data_dir: DataDir = None) -> None:
    """Make a device's MQTT credential. The password is shown only once."""
    from lifelog.v1.ingest_pb2 import AddDeviceRequest

    with _ingest(data_dir, wearer) as ingest:
        added = ingest.AddDevice(AddDeviceRequest(name=name))
    prefix = f"lifelog/v1/{added.device.username}"
    fields = {
        "username": added.device.username,
        "password": added.password,
        "photos": f"{prefix}/photos/{{name}}",
        "receipts": f"{prefix}/receipts/+",
    }
    if as_json:
        print_json(fields)
    else:
        for label, value in fields.items():
            print_line(f"{label:<10}{value}")
    if added.broker_must_reload:
        warn(_RELOAD)


@app.command()
def revoke(
    name: Name, wearer: Wearer = None, as_json: Json = False, data_dir: DataDir = None
) -> None:
    """End a device's credential and its connections. Its entries stay."""
    from lifelog.v1.ingest_pb2 import RevokeDeviceRequest

    with _ingest(data_dir, wearer) as ingest:
        revoked = ingest.RevokeDevice(RevokeDeviceRequest(name=name))
    if as_json:
        print_json({"name": name, "username": revoked.device.username})
    else:
        print_line(f"Revoked {revoked.device.username}.")
    if revoked.broker_must_reload:
        warn(_RELOAD)


@app.command("list")
def list_devices(wearer: Wearer = None, as_json: Json = False, data_dir: DataDir = None) -> None:
    """Show the devices that may send photos."""
    from lifelog.v1.ingest_pb2 import ListDevicesRequest

    with _ingest(data_dir, wearer) as ingest:
        request = ListDevicesRequest()
        while True:
            page = ingest.ListDevices(request)
            for device in page.devices:
                if as_json:
                    print_json({"name": device.name, "username": device.username})
                else:
                    print_line(device.name)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


@contextmanager
def _ingest(data_dir: Path | None, wearer: str | None) -> Iterator[IngestServiceStub]:
    from lifelog.v1.ingest_pb2_grpc import IngestServiceStub

    with connect(data_dir, wearer, Needs.LOG) as connection:
        yield IngestServiceStub(connection.channel)
