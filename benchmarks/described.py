"""A folder of photos through the served models, once."""

import asyncio
import pickle
from contextlib import aclosing

from lifelog.domain import Description
from lifelog.photos.finding import find_photos
from lifelog.progress import track
from lifelog_cli.captioning import describe_files
from lifelog_cli.wiring import Wiring


def described(folder, cache_file=None):
    """Each usable photo's description, by file name. Delete the cache when the models change."""
    if cache_file and cache_file.exists():
        return pickle.loads(cache_file.read_bytes())
    descriptions = asyncio.run(_describe(find_photos([folder]).photos))
    if cache_file:
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        cache_file.write_bytes(pickle.dumps(descriptions))
    return descriptions


async def _describe(paths):
    async with Wiring(log_level="error") as wiring:
        describer = await wiring.describer(text=False)
        async with aclosing(describe_files(describer, paths)) as outcomes:
            found = {path.name: await anext(outcomes) for path in track(paths, "Describing")}
    return {name: outcome for name, outcome in found.items() if isinstance(outcome, Description)}
