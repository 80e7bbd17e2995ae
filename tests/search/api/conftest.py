import pytest
from support.entries import make_entry
from support.fakes import vector

from lifelog_search.service import open_service
from lifelog_search.settings import SearchSettings


@pytest.fixture
async def search(tmp_path, encoder):
    async with open_service(
        SearchSettings(data_dir=tmp_path, elasticsearch_url=None), encoder
    ) as search:
        await search.index.create(
            [
                make_entry(0, "a red door", vector=vector("red", 0.2), tags={"front door": 0.9}),
                make_entry(1, "a brick wall", vector=vector("red", 0.2), device="clip"),
                make_entry(2, "two doors in a field", vector=vector("green", 0.2)),
                make_entry(3, None),
                make_entry(-24 * 60 - 180, "an open door", vector=vector("blue", 0.2)),
                make_entry(4, "a red door", vector=vector("red", 0.2), wearer="other"),
            ]
        )
        yield search


@pytest.fixture
async def address(search, serve):
    return await serve(*search.servicers)
