"""How long pixels are held, and where."""

from pydantic import Field

from lifelog.settings import Settings


class RetentionSettings(Settings):
    grace_hours: float = Field(default=24, ge=0, le=24 * 365 * 100)
    """How long after its arrival a new rule or a star can still keep a photo."""

    photo_url: str | None = Field(default=None, pattern=r"^s3://[^/]+")
    """`s3://bucket/prefix`, reached with the `AWS_*` variables. Unset, a folder in `data_dir`."""

    expiry_interval_seconds: float = Field(default=60, gt=0)
