"""A server's life: listen, warm up, serve until a signal, drain."""

import asyncio
import gc
import os
import signal
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any

import structlog
import uvloop
from prometheus_client import start_http_server

from lifelog import tracing
from lifelog.errors import UnavailableError
from lifelog.metrics import ROLE
from lifelog.rpc.server import join_address
from lifelog_cli.folder_lock import announced, lock_for_server
from lifelog_cli.roles import ROLES
from lifelog_cli.wiring import Wiring

log = structlog.get_logger()


def run(role: str, on_ready: Callable[[dict[str, str]], None] | None = None, **flags: Any) -> None:
    async def until_signalled() -> None:
        # Until the server is ready there is nothing to drain, and a download cannot be cancelled.
        _on_signal(_exit_at_once)
        async with running(role, **flags) as addresses:
            signalled = asyncio.Event()
            _on_signal(lambda _: signalled.set())
            log.info("ready", role=role, **addresses)
            if on_ready:
                on_ready(addresses)
            await signalled.wait()
            # SIGTERM often comes twice, from a supervisor and through the process group.
            _on_signal(_exit_at_once, [signal.SIGINT])
            log.info("draining", role=role)

    uvloop.run(until_signalled())


@asynccontextmanager
async def running(name: str, **flags: Any) -> AsyncIterator[dict[str, str]]:
    """Run a role, and yield the address of each of its listeners."""
    role = ROLES[name]
    async with Wiring(**flags) as wiring:
        wiring.enter_context(tracing.exporting(name))
        data_dir = wiring.settings.data_dir
        if role.writes_log:
            wiring.enter_context(lock_for_server(data_dir))
        server = await wiring.server()
        metrics = serve_metrics(wiring, name)
        parts = await role.build(wiring)

        # Upkeep that crashes takes the server with it: photos must not quietly outlive their time.
        upkeep = await wiring.enter_async_context(asyncio.TaskGroup())
        for job in parts.upkeep:
            wiring.callback(upkeep.create_task(job()).cancel)

        await wiring.enter_async_context(server.serving(parts.servicers, wiring.wearers))
        if role.writes_log:
            wiring.enter_context(announced(data_dir, server.local_address))
        gc.freeze()  # or each full collection would walk all that start-up made
        yield {**server.listeners, **parts.listeners, "metrics": metrics}


def serve_metrics(wiring: Wiring, role: str) -> str:
    ROLE.labels(role).set(1)
    host, port = wiring.settings.host, wiring.settings.metrics_port
    try:
        server, _ = start_http_server(port, host)
    except OSError as error:
        raise UnavailableError(
            f"cannot listen for metrics on {join_address(host, port)} ({error.strerror}); "
            "choose another port with --metrics-port"
        ) from None
    wiring.callback(server.server_close)
    wiring.callback(server.shutdown)
    return f"http://{join_address(host, server.server_port)}/metrics"


def _on_signal(
    handler: Callable[[int], None], numbers: Iterable[int] = (signal.SIGTERM, signal.SIGINT)
) -> None:
    for number in numbers:
        asyncio.get_running_loop().add_signal_handler(number, handler, number)


def _exit_at_once(number: int) -> None:
    os._exit(128 + number)
