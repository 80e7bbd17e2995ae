"""A child process that decodes a suspect photo first, and dies in the service's place.

The codecs are C. A photo that crashed one is still unacknowledged, so the broker sends it again
after every restart. Only redelivered photos pay for this second decode.
"""

import asyncio
import contextlib
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence

from lifelog.errors import BadPhotoError, Flaw, LifelogError
from lifelog.photos.decoding import decode

# SIGKILL is not among them: the kernel sends it for lack of memory, which may pass.
_CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE}
_DEADLINE_SECONDS = 120


class TrialDecoder:
    def __init__(self, command: Sequence[str] = (sys.executable, "-P", "-m", __name__)) -> None:
        self._command = command
        self._child: Process | None = None
        self._one_at_a_time = asyncio.Lock()

    async def check(self, data: bytes) -> None:
        """Returns if decoding ends, whether with pixels or with a refusal."""
        async with self._one_at_a_time:
            try:
                status = await asyncio.wait_for(self._exit_status_after(data), _DEADLINE_SECONDS)
            except TimeoutError:  # an OSError, which would be waited out as an outage
                await self.close()
                raise LifelogError("the trial decoder did not end in time") from None
            except BaseException:
                await self.close()
                raise
            if status is not None:
                self._child = None
                if status in _CRASHES:
                    raise BadPhotoError("crashes the image decoder", Flaw.CRASHES_DECODER)
                raise LifelogError(f"the trial decoder ended with status {status}")

    async def close(self) -> None:
        if child := self._child:
            self._child = None
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.wait()

    async def _exit_status_after(self, data: bytes) -> int | None:
        if (child := self._child) is None or child.returncode is not None:
            # In a session of its own, so that Ctrl-C reaches only the service.
            self._child = child = await asyncio.create_subprocess_exec(
                *self._command, stdin=PIPE, stdout=PIPE, start_new_session=True
            )
        assert child.stdin and child.stdout
        child.stdin.write(len(data).to_bytes(4) + data)
        return None if await child.stdout.read(1) else await child.wait()


def main() -> None:
    while size := sys.stdin.buffer.read(4):
        with contextlib.suppress(BadPhotoError):
            decode(sys.stdin.buffer.read(int.from_bytes(size)))
        print(end=".", flush=True)


if __name__ == "__main__":
    main()
