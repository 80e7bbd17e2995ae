import os
import secrets

import pytest
from support.opensearch import opensearch

from lifelog_search.index.elastic.cluster import Cluster
from lifelog_search.index.elastic.index import ElasticIndex
from lifelog_search.index.elastic.settings import ElasticsearchSettings
from lifelog_search.index.sqlite.index import SqliteIndex


@pytest.fixture
async def sqlite_index(tmp_path):
    index = await SqliteIndex.open(tmp_path / "index.db")
    yield index
    await index.close()


@pytest.fixture(scope="session")
def elasticsearch_url():
    if url := os.environ.get("LIFELOG_TEST_ELASTICSEARCH_URL"):
        yield url
    else:
        with opensearch() as url:
            yield url


@pytest.fixture
async def elastic_settings(elasticsearch_url):
    """With a prefix of the test's own, under which everything is deleted afterwards."""
    prefix = f"lifelog_test_{secrets.token_hex(6)}"
    settings = ElasticsearchSettings(
        elasticsearch_url=elasticsearch_url,
        elasticsearch_prefix=prefix,
        elasticsearch_feed_lag_seconds=2,
        elasticsearch_retention_days=None,
    )
    yield settings
    cluster = Cluster(settings)
    # By name, since Elasticsearch refuses to delete indices by wildcard.
    if names := await cluster.request("GET", f"/{prefix}-*/_alias"):
        await cluster.request("DELETE", f"/{','.join(names)}", seconds=60)
    await cluster.request("DELETE", f"/_index_template/{prefix}-*", seconds=60)
    await cluster.close()


@pytest.fixture
async def elastic_index(elastic_settings):
    index = await ElasticIndex.open(elastic_settings)
    yield index
    await index.close()


@pytest.fixture(params=["sqlite", pytest.param("elastic", marks=pytest.mark.servers)])
def index(request):
    """Each index in turn, empty."""
    return request.getfixturevalue(f"{request.param}_index")
