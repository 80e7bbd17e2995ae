"""`lifelog export`."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from lifelog.errors import InvalidInputError
from lifelog_cli.connection import Needs, connect
from lifelog_cli.options import DataDir, Json, Wearer
from lifelog_cli.output import print_json, warn
from lifelog_cli.phrases import counted

if TYPE_CHECKING:
    from lifelog.v1.archive_pb2 import ArchiveRecord

app = typer.Typer()

_STDOUT = Path("-")


@app.command()
def export(
    file: Annotated[
        Path | None,
        typer.Argument(
            dir_okay=False,
            allow_dash=True,
            help="A zip of the whole log (- for stdout), or a .csv or .jsonl of its entries.",
        ),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write the entries as CSV.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    wearer: Wearer = None,
    as_json: Json = False,
    data_dir: DataDir = None,
) -> None:
    """Write out a whole log, with its kept photos and rules. With no FILE, print its entries."""
    from lifelog.progress import track
    from lifelog.v1.archive_pb2 import ExportRequest
    from lifelog.v1.archive_pb2_grpc import ArchiveServiceStub
    from lifelog_cli.archive_file import write_archive
    from lifelog_cli.spreadsheet import write_csv

    to_stdout = file in (None, _STDOUT)
    as_csv = as_csv or (file is not None and file.suffix.lower() == ".csv")
    as_zip = not as_csv and file is not None and file.suffix.lower() not in (".jsonl", ".json")
    if to_stdout and as_json and (as_csv or as_zip):
        raise typer.BadParameter("--json needs stdout to itself: name a FILE")
    if to_stdout and as_zip and sys.stdout.isatty():
        raise typer.BadParameter("a zip cannot go to a terminal: name a FILE")

    tally = _Tally(print_entries=as_json and not to_stdout, expect_photos=as_zip)
    with _output(file, force=force) as output, connect(data_dir, wearer, Needs.LOG) as server:
        replies = ArchiveServiceStub(server.channel).Export(ExportRequest(entries_only=not as_zip))
        records: Iterable[ArchiveRecord] = (r for reply in replies for r in reply.records)
        if not to_stdout and not as_json:
            records = track(records, "Exporting")
        if as_zip:
            write_archive(output, tally.watch(records))
        elif as_csv:
            write_csv(output, (json.loads(record.json) for record in tally.watch(records)))
        else:
            # Written again as ASCII, so that no caption can hold a terminal's control codes.
            lines = (json.dumps(json.loads(record.json)) for record in tally.watch(records))
            output.writelines(f"{line}\n".encode() for line in lines)

    if as_zip:
        photos = counted(tally.kept - tally.lost, "kept photo")
        warn(f"Exported {counted(tally.entries, 'entry')} and {photos}.")
    elif not (as_json or as_csv):
        warn("These are the entries alone. For a backup with photos and rules, export to a .zip.")
    if tally.lost:
        raise typer.Exit(1)


@dataclass
class _Tally:
    print_entries: bool
    expect_photos: bool
    entries: int = 0
    kept: int = 0
    lost: int = 0

    def watch(self, records: Iterable[ArchiveRecord]) -> Iterator[ArchiveRecord]:
        from lifelog.v1.archive_pb2 import RECORD_KIND_ENTRY

        for record in records:
            if record.kind == RECORD_KIND_ENTRY and (self.expect_photos or self.print_entries):
                entry = json.loads(record.json)
                self.entries += 1
                self.kept += entry["kept"]
                if self.expect_photos and entry["kept"] and not record.photo:
                    self.lost += 1
                    warn(f"error: the kept photo of entry {entry['id']} is not in the photo store")
                if self.print_entries:
                    print_json(entry)
            yield record


@contextmanager
def _output(path: Path | None, *, force: bool) -> Iterator[IO[bytes]]:
    """A file is private, and takes its name only once it is whole."""
    if path is None or path == _STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.exists() and not (force and path.is_file()):
        raise InvalidInputError(f"{path} exists; --force replaces a file")
    if not path.parent.is_dir():
        raise InvalidInputError(f"there is no folder {path.parent}")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".lifelog-export-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
