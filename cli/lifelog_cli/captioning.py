"""Files to captions: many at once, printed in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import aclosing
from pathlib import Path
from typing import TypeAlias

from joblib import cpu_count

from lifelog.describe import Describer
from lifelog.domain import Description, Pixels, Unusable
from lifelog.errors import BadPhotoError
from lifelog.photos.decoding import decode
from lifelog.photos.finding import read_photo
from lifelog.photos.unusable import why_unusable
from lifelog.progress import track
from lifelog_cli.output import print_json, print_line, warn
from lifelog_cli.wiring import Wiring

Outcome: TypeAlias = Description | Unusable | BadPhotoError

WINDOW = 192  # a full batch for each stage of the CUDA path
_MAX_DECODERS = 8  # each may hold a whole photo's pixels


async def print_captions(photos: list[Path], as_json: bool) -> bool:
    """Returns whether every file could be read."""
    all_read = True
    async with Wiring(log_level="error") as wiring:
        describer = await wiring.describer(text=False)
        async with aclosing(describe_files(describer, photos)) as outcomes:
            for path in track(photos, "Captioning"):
                outcome = await anext(outcomes)
                (_print_record if as_json else _print_text)(path, outcome)
                all_read &= not isinstance(outcome, BadPhotoError)
    return all_read


async def describe_files(
    describer: Describer, paths: Iterable[Path]
) -> AsyncGenerator[Outcome, None]:
    running: deque[asyncio.Task[Outcome]] = deque()
    with ThreadPoolExecutor(min(cpu_count(), _MAX_DECODERS)) as decoders:
        try:
            for path in paths:
                running.append(asyncio.create_task(_describe(describer, decoders, path)))
                if len(running) == WINDOW:
                    yield await running.popleft()
            while running:
                yield await running.popleft()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)


async def _describe(describer: Describer, decoders: Executor, path: Path) -> Outcome:
    try:
        pixels = await asyncio.get_running_loop().run_in_executor(decoders, _usable_pixels, path)
    except BadPhotoError as error:
        return error.bare()
    return pixels if isinstance(pixels, Unusable) else await describer.describe(pixels)


def _usable_pixels(path: Path) -> "Pixels | Unusable":
    pixels = decode(read_photo(path))
    return why_unusable(pixels) or pixels


def _print_text(path: Path, outcome: Outcome) -> None:
    match outcome:
        case Description():
            print_line(f"{path}: {outcome.caption.text}")
        case Unusable():
            print_line(f"{path}: (unusable: {outcome})")
        case BadPhotoError():
            warn(f"error: {path}: {outcome}")


def _print_record(path: Path, outcome: Outcome) -> None:
    fields: dict[str, object]
    match outcome:
        case Description(caption=caption, tagging=tagging):
            fields = {
                "caption": caption.text,
                "confidence": round(caption.confidence, 4),
                "tags": [
                    {
                        "name": tag.name,
                        "score": round(tag.score, 4),
                        "box": tag.box and {k: round(v, 4) for k, v in vars(tag.box).items()},
                    }
                    for tag in tagging.tags
                ],
            }
        case Unusable():
            fields = {"caption": None, "tags": [], "unusable": outcome}
        case BadPhotoError():
            fields = {"error": str(outcome)}
    print_json({"file": str(path), **fields})
