"""The photos on a card or in a folder, without the clutter that lies among them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lifelog.errors import BadPhotoError
from lifelog.photos.limits import MAX_PHOTO_BYTES, check_size

_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    *(".png", ".webp", ".heic", ".heif", ".hif", ".avif", ".tif", ".tiff", ".bmp", ".gif"),
}
# Where cameras, file servers and desktops keep thumbnails and deleted files.
_CLUTTER_FOLDERS = {
    *("thmbnl", "thumb", "thumbs", "thumbnail", "thumbnails", "@eadir", "__macosx"),
    *("$recycle.bin", "#recycle", "system volume information", "lost+found", "lost.dir"),
}


@dataclass(frozen=True)
class Found:
    photos: list[Path]
    passed_over: int


def find_photos(paths: Iterable[Path]) -> Found:
    """Search each folder in name order.

    Any other path counts as a photo, and so does a folder that cannot be listed: reading it then
    reports what is wrong.
    """
    photos: dict[str, Path] = {}
    passed_over = 0
    for root in paths:
        for path, is_photo in _walk(root, in_clutter=False, seen=set()):
            if is_photo:
                photos.setdefault(os.path.realpath(path), path)
            else:
                passed_over += 1
    return Found(list(photos.values()), passed_over)


def read_photo(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size)
            # A pipe tells no size.
            return file.read(size or MAX_PHOTO_BYTES + 1)
    except OSError as error:
        raise BadPhotoError(f"cannot be read: {error.strerror}") from error


def _walk(folder: Path, *, in_clutter: bool, seen: set[str]) -> Iterator[tuple[Path, bool]]:
    if (real := os.path.realpath(folder)) in seen:  # a link back to a parent
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder, not in_clutter
        return
    for entry in entries:
        path = Path(entry.path)
        clutter = in_clutter or entry.name.startswith(".") or entry.name.lower() in _CLUTTER_FOLDERS
        if entry.is_dir():
            yield from _walk(path, in_clutter=clutter, seen=seen)
        else:
            yield path, not clutter and path.suffix.lower() in _SUFFIXES and entry.is_file()
