"""Which models run, and how."""

from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path
from pydantic import Field, PositiveInt

from lifelog.settings import Settings

SHIPPED = Path(__file__).with_name("shipped")


class ModelSettings(Settings):
    bundle: Path = SHIPPED
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("lifelog"))
    precision: Literal["int8", "fp32"] = "int8"
    threads: PositiveInt | None = None  # by default, as many as the CPU limit allows
