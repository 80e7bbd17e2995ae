"""The photo store on S3-compatible storage."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store as Bucket

from lifelog.errors import NotFoundError, UnavailableError
from lifelog_search.retention.photo_store import Listed

_BATCH = 500


class S3Store:
    def __init__(self, url: str) -> None:
        with _faults():
            self._bucket = Bucket.from_url(
                url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=15)}
            )

    async def put(self, key: str, content: bytes) -> None:
        with _faults():
            # The parts of an abandoned multipart upload would be pixels that no listing shows.
            await self._bucket.put_async(key, content, use_multipart=False)

    async def get(self, key: str) -> bytes:
        with _faults():
            try:
                reply = await self._bucket.get_async(key)
            except FileNotFoundError:
                raise NotFoundError("the photo is gone") from None
            return bytes(await reply.bytes_async())

    async def delete(self, keys: Sequence[str]) -> None:
        if keys:
            with _faults():
                await self._bucket.delete_async(keys)

    async def walk(self, folder: str) -> AsyncIterator[Sequence[Listed]]:
        with _faults():
            async for batch in self._bucket.list(folder, chunk_size=_BATCH):
                yield [Listed(item["path"], item["last_modified"]) for item in batch]


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        # The library's message quotes the key, which names the wearer.
        raise UnavailableError(
            f"the photo bucket failed ({type(error).__name__}): "
            "check that it exists, and the AWS_* variables"
        ) from None
