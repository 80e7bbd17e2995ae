"""An export on disk: a zip of JSON lines and photos, or the entries' lines alone."""

import io
import json
import re
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lifelog.client.values import Exported
from lifelog.errors import InvalidInputError
from lifelog.photos.limits import MAX_PHOTO_BYTES
from lifelog.v1 import archive_pb2 as pb

FORMAT = 1
MANIFEST = "lifelog.json"

# In the order of restoring, so that nothing forgotten gets in ahead of the ledger.
_FOLDERS = {
    pb.RECORD_KIND_FORGOTTEN_PERIOD: "forgotten-periods",
    pb.RECORD_KIND_FORGOTTEN_PHOTO: "forgotten-photos",
    pb.RECORD_KIND_RULE: "rules",
    pb.RECORD_KIND_ENTRY: "entries",
}
# A zip is written one member at a time, so lines wait in memory until they fill one.
_LINES_A_MEMBER = 1000
_MAX_LINE = 2**20
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def write_archive(file: IO[bytes], records: Iterable[pb.ArchiveRecord]) -> Exported:
    counts: Counter[str] = Counter()
    photos, lost = 0, []
    waiting: dict[str, list[str]] = defaultdict(list)

    def add(name: str, content: bytes | str, compression: int = ZIP_DEFLATED) -> None:
        member = ZipInfo(name, time.localtime()[:6])
        member.external_attr = 0o600 << 16
        archive.writestr(member, content, compression, compresslevel=1)

    def flush(folder: str) -> None:
        add(f"{folder}/{counts[folder]:09}.jsonl", "\n".join(waiting.pop(folder)) + "\n")

    with ZipFile(file, "w") as archive:
        for record in records:
            if record.kind not in _FOLDERS:
                raise InvalidInputError("the server is newer than this command: upgrade Lifelog")
            folder = _FOLDERS[record.kind]
            fields = json.loads(record.json)
            if record.photo:
                photos += 1
                name = f"photos/{fields['id']}{_suffix(record.photo, fields['name'])}"
                add(name, record.photo, ZIP_STORED)
            elif fields.get("kept"):
                lost.append(fields["id"])
            counts[folder] += 1
            waiting[folder].append(record.json)
            if len(waiting[folder]) == _LINES_A_MEMBER:
                flush(folder)
        for folder in list(waiting):
            flush(folder)
        # Last, so that an export that was cut short has none.
        add(MANIFEST, json.dumps({"format": FORMAT, "counts": counts}))
    return Exported(counts[_FOLDERS[pb.RECORD_KIND_ENTRY]], photos, tuple(lost))


def _suffix(photo: bytes, name: str) -> str:
    suffix = re.search(r"\.[a-z]{3,4}$", name.lower())
    return ".jpg" if photo.startswith(b"\xff\xd8") else suffix[0] if suffix else ""


@dataclass(frozen=True)
class Item:
    """A record, or why there is none, and where to look for it."""

    place: str
    record: pb.ArchiveRecord | None = None
    error: str = ""
    lacks_photo: bool = False


def read_export(file: IO[bytes]) -> tuple[Iterator[Item], int | None]:
    """The records in the order of restoring, and how many there are, if that is known."""
    head = file.read(4)
    file.seek(0)
    if not head:
        raise InvalidInputError("the file is empty: did its export fail?")
    if not head.startswith(b"PK"):
        text = io.TextIOWrapper(file, json.detect_encoding(head), errors="surrogateescape")
        return _read_lines(text, "line", pb.RECORD_KIND_ENTRY, None), None
    try:
        archive = ZipFile(file)
        # One that was unpacked and zipped again has everything inside a folder.
        [path] = (name for name in archive.namelist() if PurePosixPath(name).name == MANIFEST)
        with archive.open(path) as member:
            manifest = json.loads(member.read(_MAX_LINE))
        if manifest["format"] > FORMAT:
            raise InvalidInputError(
                f"the archive has format {manifest['format']}, and this Lifelog reads {FORMAT}: "
                "upgrade Lifelog"
            )
        counts = {folder: int(manifest["counts"].get(folder, 0)) for folder in _FOLDERS.values()}
    except (*_DAMAGE, KeyError, ValueError, TypeError, AttributeError):
        raise InvalidInputError("this zip is cut short, or is not a Lifelog archive") from None
    return _read_archive(archive, path.removesuffix(MANIFEST), counts), sum(counts.values())


class _Photos:
    def __init__(self, archive: ZipFile, root: str) -> None:
        self._archive = archive
        members = (m for m in archive.infolist() if m.filename.startswith(f"{root}photos/"))
        self._members = {PurePosixPath(member.filename).stem: member for member in members}

    def read(self, entry_id: str) -> bytes:
        """Nothing, if it is absent or damaged: the entry's text is still worth having."""
        member = self._members.get(entry_id)
        if member is None or member.file_size > MAX_PHOTO_BYTES:
            return b""
        try:
            with self._archive.open(member) as photo:
                return photo.read(MAX_PHOTO_BYTES + 1)
        except _DAMAGE:
            return b""


def _read_archive(archive: ZipFile, root: str, counts: dict[str, int]) -> Iterator[Item]:
    photos = _Photos(archive, root)
    for kind, folder in _FOLDERS.items():
        found = 0
        for name in sorted(archive.namelist()):
            if not (name.startswith(f"{root}{folder}/") and name.endswith(".jsonl")):
                continue
            try:
                with archive.open(name) as member:
                    while member.read(_MAX_LINE):  # its checksum comes only at its end
                        pass
            except _DAMAGE:
                yield Item(name, error="damaged")
                continue
            with io.TextIOWrapper(archive.open(name), "utf-8-sig", "surrogateescape") as text:
                for item in _read_lines(text, f"{name} line", kind, photos):
                    found += 1
                    yield item
        if found < counts[folder]:
            yield Item(folder, error=f"{counts[folder] - found} of {counts[folder]} are missing")


def _read_lines(
    text: IO[str], where: str, kind: pb.RecordKind.ValueType, photos: _Photos | None
) -> Iterator[Item]:
    for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE), ""), start=1):
        place = f"{where} {number}"
        if len(line) == _MAX_LINE:
            raise InvalidInputError(f"{place} is too long for a Lifelog export")
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            record = pb.ArchiveRecord(kind=kind, json=line.strip())
        except (ValueError, RecursionError):
            if number == 1 and photos is None and not line.lstrip().startswith("{"):
                raise InvalidInputError(
                    "this is not a Lifelog archive, nor the lines of `lifelog export --json`"
                ) from None
            yield Item(place, error="not JSON in UTF-8")
            continue
        kept = isinstance(fields, dict) and fields.get("kept") is True
        if kept and photos:
            record.photo = photos.read(str(fields.get("id")))
        yield Item(place, record, lacks_photo=kept and not record.photo)
