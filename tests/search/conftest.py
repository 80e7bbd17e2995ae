import pytest

from lifelog_search.index.sqlite.index import SqliteIndex


@pytest.fixture
async def sqlite_index(tmp_path):
    index = await SqliteIndex.open(tmp_path / "index.db")
    yield index
    await index.close()


@pytest.fixture(params=["sqlite"])
def index(request):
    """Each index in turn, empty."""
    return request.getfixturevalue(f"{request.param}_index")
