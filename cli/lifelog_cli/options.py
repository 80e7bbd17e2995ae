"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_WEARER = "me"

Wearer = Annotated[
    str | None,
    typer.Option("--wearer", envvar="LIFELOG_WEARER", help="Whose log.", show_default="me"),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data-dir",
        envvar="LIFELOG_DATA_DIR",
        file_okay=False,
        help="The folder that holds the log.",
        show_default="your user data folder",
    ),
]
