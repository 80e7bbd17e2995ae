"""Progress bars. They go to stderr, so that `--json` output stays clean."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from rich import progress
from rich.console import Console
from rich.markup import escape

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    console = Console(stderr=True)
    with progress.Progress(
        *progress.Progress.get_default_columns(),
        progress.MofNCompleteColumn(),
        console=console,
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_terminal,
    ) as bar:
        yield from bar.track(items, total=total, description=escape(description))
