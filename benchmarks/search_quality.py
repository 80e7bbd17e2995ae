"""How often search finds the right photo, and how often it rightly finds none.

Both go through the service's own searcher, on a SQLite index of the photos.
"""

import argparse
import asyncio
import json
import tempfile
import tomllib
from contextlib import asynccontextmanager
from pathlib import Path

import numpy as np
from described import described
from search import NOW, entry

from lifelog.errors import UnavailableError
from lifelog.models.settings import ModelSettings
from lifelog.photos.finding import find_photos
from lifelog.progress import track
from lifelog_encoder.encoder import ResNetEncoder
from lifelog_search.entries.entries import Entries
from lifelog_search.index.sqlite.index import SqliteIndex
from lifelog_search.index.stored import StoredEntry
from lifelog_search.query.searcher import Asking, Searcher
from lifelog_search.retention.photo_store import FolderStore
from lifelog_search.retention.state import PhotoState, Retention


class NoEncoder:
    async def embed(self, texts):
        raise UnavailableError("words only")


@asynccontextmanager
async def searching(descriptions):
    """Yields a function from a query and an encoder to the names of the top five photos."""
    entries = {
        name: entry("me", n, NOW, each) for n, (name, each) in enumerate(descriptions.items())
    }
    names = {made.id: name for name, made in entries.items()}
    with tempfile.TemporaryDirectory() as scratch:
        index = await SqliteIndex.open(Path(scratch, "index.db"))
        gone = Retention(PhotoState.GONE, None, NOW)
        await index.create([StoredEntry(made, gone) for made in entries.values()])

        async def top_five(query, encoder):
            searcher = Searcher(index, Entries(index, FolderStore(Path(scratch))), encoder, 60)
            answer = await searcher.search(Asking("me", page_size=5), query, literal=True)
            return [names[hit.stored.entry.id] for hit in answer.page.hits]

        try:
            yield top_five
        finally:
            await index.close()


def first_captions(path):
    data = json.loads(path.read_text())
    files = {image["id"]: image["file_name"] for image in data["images"]}
    return {files[each["image_id"]]: each["caption"] for each in reversed(data["annotations"])}


async def recall(descriptions, captions, encoder):
    names = list(descriptions)
    photos = np.stack([each.vector.values for each in descriptions.values()])
    found = {"words": [], "pooled vector": [], "both, as served": []}
    async with searching(descriptions) as top_five:
        for caption in track(captions.values(), "Searching"):
            (vector,) = await encoder.embed([caption])
            found["words"].append(await top_five(caption, NoEncoder()))
            found["pooled vector"].append(
                [names[n] for n in np.argsort(-photos @ vector.values)[:5]]
            )
            found["both, as served"].append(await top_five(caption, encoder))
    print(f"{len(captions)} captions as queries\n")
    print("| | recall@1 | recall@5 | no hits |\n|---|---|---|---|")
    for label, tops in found.items():
        rows = [(n in top[:1], n in top, not top) for n, top in zip(captions, tops, strict=True)]
        print(f"| {label} |", " | ".join(f"{share:.1%}" for share in np.mean(rows, axis=0)), "|")


def photos_at(ranges, names):
    ends = ([int(end) for end in part.split("-")] for part in ranges.split())
    return {name for pair in ends for name in names[pair[0] : pair[-1] + 1]}


async def presence(descriptions, names, queries, encoder):
    async with searching(descriptions) as top_five:
        invented = [query for query in queries["absent"] if await top_five(query, encoder)]
        missed = [
            query
            for query, ranges in queries["present"].items()
            if photos_at(ranges, names).isdisjoint(await top_five(query, encoder))
        ]
    for kind, outcome, wrong in [
        ("absent", "return nothing", invented),
        ("present", "have a right photo in the top five", missed),
    ]:
        total = len(queries[kind])
        right = total - len(wrong)
        print(f"{right} of {total} queries for {kind} things ({right / total:.0%}) {outcome}.")
        print(f"  Not: {'; '.join(wrong)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder")
    parser.add_argument("queries", type=Path, help="its COCO captions, or a file from queries/")
    parser.add_argument("--cache", type=Path, help="a file that keeps the photos' descriptions")
    arguments = parser.parse_args()

    descriptions = described(arguments.photos, arguments.cache)
    encoder = ResNetEncoder.load(ModelSettings())
    try:
        if arguments.queries.suffix == ".json":
            asyncio.run(recall(descriptions, first_captions(arguments.queries), encoder))
        else:
            names = sorted(path.name for path in find_photos([arguments.photos]).photos)
            queries = tomllib.loads(arguments.queries.read_text())
            asyncio.run(presence(descriptions, names, queries, encoder))
    finally:
        encoder.close()


if __name__ == "__main__":
    main()
