"""Which cluster, and how the log is laid out on it."""

from pydantic import Field, FilePath, PositiveFloat, PositiveInt, Secret, SecretStr
from pydantic.networks import HttpUrl

from lifelog.settings import Settings


class ElasticsearchSettings(Settings):
    elasticsearch_url: Secret[HttpUrl] | None = None
    """Unset, the index is a SQLite file in `data_dir`. It may hold `user:password@`."""

    elasticsearch_api_key: SecretStr | None = None
    """The `encoded` value that Elasticsearch gave for the key."""

    elasticsearch_ca_file: FilePath | None = None
    """The authority that signed the cluster's certificate, if not a public one."""

    elasticsearch_prefix: str = Field(default="lifelog", pattern=r"^[a-z0-9][a-z0-9_]{0,63}$")
    """Begins the name of every index."""

    elasticsearch_shards: PositiveInt = 1
    """For each index made from now on. A wearer lies in one shard of each."""

    elasticsearch_retention_days: PositiveInt | None = None
    """Delete entries this long after they arrived, unless their photo is kept."""

    elasticsearch_feed_lag_seconds: PositiveFloat = 15
    """How far the change feed stays behind: more than a write takes plus the clocks' skew."""
