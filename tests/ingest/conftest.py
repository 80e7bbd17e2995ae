import subprocess
from contextlib import AsyncExitStack

import pytest
from support.ingest import MemoryLog

from lifelog_ingest import retries
from lifelog_ingest.service import open_ingest
from lifelog_ingest.settings import IngestSettings


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.0001)


@pytest.fixture
def log():
    return MemoryLog()


@pytest.fixture
def settings(tmp_path):
    defaults = {"data_dir": tmp_path, "mqtt_port": 0, "time_zone": "+02:00", "drain_seconds": 5}
    return lambda **changes: IngestSettings(**defaults | changes)


@pytest.fixture
def opened(settings, describer, log):
    return lambda mqtt=True, **changes: open_ingest(settings(**changes), describer, log, mqtt=mqtt)


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def ingest(opened, stack):
    return await stack.enter_async_context(opened(photos_in_flight=8))


@pytest.fixture
def certificate(tmp_path):
    """Self-signed for loopback, with its key in the same file."""
    path = tmp_path / "loopback.pem"
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", "req", *options.split(), "-keyout", path, "-out", path], check=True)
    return path
