"""`lifelog import`"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from lifelog.errors import NotFoundError
from lifelog_cli.connection import Needs, connect
from lifelog_cli.options import DataDir, Json, Wearer
from lifelog_cli.output import print_json, print_line, warn

app = typer.Typer()

TimeZone = Annotated[
    str | None,
    typer.Option(
        envvar="LIFELOG_TIME_ZONE",
        help="Where photos that name no zone were taken: Europe/Paris, or +02:00.",
        show_default="the server's",
    ),
]


@app.command("import")
def import_photos(
    paths: Annotated[
        list[Path], typer.Argument(readable=False, help="Photos, or folders of them.")
    ],
    time_zone: TimeZone = None,
    device: Annotated[str, typer.Option(help="The camera to record on the entries.")] = "import",
    wearer: Wearer = None,
    as_json: Json = False,
    data_dir: DataDir = None,
) -> None:
    """Add an SD card or a folder to the log.

    The files are only read. Run it again to resume: photos that the log has are skipped.
    """
    from lifelog.photos.finding import find_photos
    from lifelog.photos.zones import parse_zone
    from lifelog.progress import track
    from lifelog.rpc.auth import check_id
    from lifelog_cli.uploading import Uploader

    check_id(device, "device")
    if time_zone:
        parse_zone(time_zone)
    found = find_photos(paths)
    if not found.photos:
        raise NotFoundError(f"found no photos ({found.passed_over} other files passed over)")

    counts: Counter[str] = Counter()
    with connect(data_dir, wearer, Needs.PIPELINE) as connection:
        outcomes = Uploader(connection.channel, device, time_zone).upload(found.photos)
        for outcome in track(outcomes, "Importing", len(found.photos)):
            counts[outcome.status] += 1
            counts["unusable"] += outcome.status == "stored" and outcome.caption is None
            if outcome.error:
                warn(f"{outcome.file}: {outcome.error}")
            if as_json:
                stored = {"id": outcome.entry_id, "caption": outcome.caption}
                details = {"error": outcome.error} if outcome.error else stored
                print_json({"file": str(outcome.file), "status": outcome.status, **details})

    errors = counts["rejected"] + counts["failed"]
    (warn if as_json else print_line)(
        f"{counts['stored']} imported ({counts['unusable']} unusable), "
        f"{counts['duplicate']} already in the log or forgotten, {errors} failed, "
        f"{found.passed_over} other files passed over"
    )
    if errors:
        raise typer.Exit(1)
