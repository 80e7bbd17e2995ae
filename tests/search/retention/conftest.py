import pytest
from support.logs import Life


@pytest.fixture
def life(index, tmp_path):
    return Life(index, tmp_path / "photos")
