from pathlib import Path
from typing import Annotated

import typer

from lifelog.errors import InvalidInputError
from lifelog_cli.options import Json

app = typer.Typer()


@app.command()
def caption(
    # Not checked here: a missing or unreadable file must cost only itself.
    paths: Annotated[list[Path], typer.Argument(help="Photos or folders.", readable=False)],
    as_json: Json = False,
) -> None:
    """Describe photos on this machine, and store nothing."""
    import asyncio

    from lifelog.photos.finding import find_photos
    from lifelog_cli.captioning import print_captions

    photos = find_photos(paths).photos
    if not photos:
        raise InvalidInputError(f"no photos in {', '.join(map(str, paths))}")
    if not asyncio.run(print_captions(photos, as_json)):
        raise typer.Exit(1)
