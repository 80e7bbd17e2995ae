"""Opens the photo store that the settings name, if it is this index's own."""

import json
import secrets

from lifelog.errors import LifelogError, NotFoundError
from lifelog_search.index.contract import Notes
from lifelog_search.retention.chores import NO_WEARER
from lifelog_search.retention.photo_store import PHOTOS, FolderStore, PhotoStore
from lifelog_search.retention.settings import RetentionSettings

FORMAT = 1
MARKER = "store.json"
_INDEX_ID = "index-id"
_KIND = "photo-store-kind"


async def open_photo_store(settings: RetentionSettings, notes: Notes) -> PhotoStore:
    photos: PhotoStore = FolderStore(settings.data_dir / "photos")
    if settings.photo_url:
        from lifelog_search.retention.s3_store import S3Store

        photos = S3Store(settings.photo_url)
    await claim(photos, notes)
    return photos


async def claim(photos: PhotoStore, notes: Notes) -> None:
    """Under another index, every kept photo would look like a stray, and be swept away."""
    kind = "a folder" if isinstance(photos, FolderStore) else "a bucket"
    if len(found := await notes.get(NO_WEARER, [_INDEX_ID, _KIND])) < 2:
        await notes.swap(NO_WEARER, _INDEX_ID, secrets.token_hex(8), None)
        await notes.swap(NO_WEARER, _KIND, kind, None)
        found = await notes.get(NO_WEARER, [_INDEX_ID, _KIND])
    ours = {"format": FORMAT, "index": found[_INDEX_ID].body}
    try:
        marker = json.loads(await photos.get(MARKER))
    except (NotFoundError, ValueError):
        marker = {}
    if marker == ours:
        if found[_KIND].body != kind:
            await notes.put(NO_WEARER, {_KIND: kind})
        return
    if marker.get("format", FORMAT) > FORMAT:
        raise LifelogError(
            f"the photo store has format {marker['format']}, and this Lifelog reads {FORMAT}: "
            "upgrade Lifelog"
        )
    if found[_KIND].body != kind:
        raise LifelogError(
            f"this log's photos are in {found[_KIND].body}: set LIFELOG_PHOTO_URL as it was, "
            f"or first copy them, with {MARKER}"
        )
    async for _ in photos.walk(PHOTOS):
        raise LifelogError(
            "the photo store holds the photos of another index: use that index, or an empty store"
        )
    await photos.put(MARKER, json.dumps(ours).encode())
