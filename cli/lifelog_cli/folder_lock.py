"""A data folder has one writer. A server that is that writer leaves its address there."""

import contextlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lifelog.errors import UnavailableError
from lifelog.folder import make_data_dir
from lifelog_cli.output import warn

_POLL_SECONDS = 0.1


@contextmanager
def lock_or_find(data_dir: Path) -> Iterator[str | None]:
    """Hold the folder's lock and yield None, or yield the address of the server that holds it."""
    make_data_dir(data_dir)
    lock = FileLock(data_dir / "lock", blocking=False)
    warned = False
    while not _acquired(lock):
        if address := _address(data_dir):
            yield address
            return
        if not warned:
            warn(f"Waiting for another lifelog command that is using {data_dir}")
            warned = True
        time.sleep(_POLL_SECONDS)
    try:
        (data_dir / "address").unlink(missing_ok=True)  # left by a server that was killed
        yield None
    finally:
        lock.release()


@contextmanager
def lock_for_server(data_dir: Path) -> Iterator[None]:
    with lock_or_find(data_dir) as address:
        if address:
            raise UnavailableError(f"the server at {address} is already using {data_dir}")
        yield


@contextmanager
def announced(data_dir: Path, address: str) -> Iterator[None]:
    """Send this folder's commands to a server. The caller holds the lock."""
    draft = data_dir / "address.new"
    draft.write_text(address)
    path = draft.replace(data_dir / "address")
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def _acquired(lock: FileLock) -> bool:
    with contextlib.suppress(Timeout):
        lock.acquire()
    return lock.is_locked


def _address(data_dir: Path) -> str | None:
    try:
        return (data_dir / "address").read_text()
    except FileNotFoundError:
        return None
