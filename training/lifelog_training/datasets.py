"""Caption files as they are published, and the photos that they describe."""

import gzip
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lifelog.errors import InvalidInputError
from lifelog.models.words import words_of

HELD_OUT_ONE_IN = 16
_FLICKR_LINE = re.compile(r"(?P<photo>[^\t,#]+\.\w+)(?:[^\t,]*#\d+)?[\t,](?P<caption>.+)")


@dataclass(frozen=True)
class Example:
    """A photo with what is known of it. Any of the three may be missing."""

    name: str
    path: Path | None
    captions: tuple[str, ...]
    objects: frozenset[str] | None

    @property
    def held_out(self) -> bool:
        """Never trained on: these photos say when to stop."""
        return self.path is not None and zlib.crc32(self.name.encode()) % HELD_OUT_ONE_IN == 0


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            return file.read()
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"cannot read {path}: {error}") from error


def _json_pairs(content: Any, split: str) -> Iterator[tuple[str, str]]:
    if "annotations" in content:
        names = {image["id"]: image.get("file_name") for image in content.get("images", [])}
        for note in content["annotations"]:
            yield names.get(note["image_id"]) or str(note["image_id"]), note["caption"]
        return
    splits = ("train", "restval") if split == "train" else (split,)
    for image in content["images"]:
        for sentence in image["sentences"]:
            yield image["filename"], sentence["raw"] if image["split"] in splits else ""


def _line_pairs(text: str) -> Iterator[tuple[str, str]]:
    for match in filter(None, map(_FLICKR_LINE.fullmatch, text.splitlines())):
        yield match["photo"], match["caption"].strip('" ')


def read_captions(path: Path, split: str = "train") -> dict[str, list[str]]:
    """Captions by photo name, from COCO JSON, a Karpathy split, or Flickr8k's lines.

    `split` names a Karpathy split, or is a file that lists photos. Other photos get no captions.
    """
    text = read_text(path)
    listed = set(read_text(Path(split)).split()) if Path(split).is_file() else None
    captions: dict[str, list[str]] = {}
    try:
        pairs = (
            _json_pairs(json.loads(text), split) if ".json" in path.suffixes else _line_pairs(text)
        )
        for name, caption in pairs:
            group = captions.setdefault(name, [])
            if words_of(caption) and (listed is None or name in listed):
                group.append(caption.strip())
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InvalidInputError(f"{path} is not COCO or Karpathy captions: {error!r}") from error
    if not any(captions.values()):
        raise InvalidInputError(f"{path} holds no captions of the split {split!r}")
    return captions


def read_objects(path: Path) -> dict[str, frozenset[str]]:
    """The object classes in each photo, from a JSON object of lists."""
    try:
        return {name: frozenset(classes) for name, classes in json.loads(read_text(path)).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise InvalidInputError(f"{path} does not map photo names to classes: {error}") from error


def gather(
    caption_files: Iterable[Path],
    photo_folders: Sequence[Path],
    objects_file: Path | None = None,
    split: str = "train",
) -> list[Example]:
    """Captions whose photo is in none of the folders are kept, as examples without pixels."""
    captions: dict[str, list[str]] = defaultdict(list)
    for file in caption_files:
        for name, sentences in read_captions(file, split).items():
            captions[name] += sentences
    other_splits = {name for name, sentences in captions.items() if not sentences}
    objects = read_objects(objects_file) if objects_file else {}
    paths = {path.name: path for folder in photo_folders for path in folder.rglob("*")}
    return [
        Example(name, paths.get(name), tuple(captions.get(name, ())), objects.get(name))
        for name in sorted((captions.keys() | (objects.keys() & paths.keys())) - other_splits)
    ]
