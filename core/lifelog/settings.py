"""What every role reads from `LIFELOG_*`. Each service adds its own fields in a subclass."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from lifelog.folder import default_data_dir

Port = Annotated[int, Field(ge=0, le=65535)]
"""Zero takes any free port."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LIFELOG_", env_ignore_empty=True, frozen=True)

    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=default_data_dir
    )
    host: str = "127.0.0.1"


class ServerSettings(Settings):
    grpc_port: Port = 50051
    metrics_port: Port = 9464
    secret: SecretStr | None = None  # signs tokens; by default, one made in the data folder

    # A load balancer takes a while to notice that a server is no longer ready.
    drain_delay_seconds: NonNegativeFloat = 0
    drain_seconds: NonNegativeFloat = 20

    log_level: Literal["debug", "info", "warning", "error"] = "info"

    encoder_address: str | None = None
    tagger_address: str | None = None
    decoder_address: str | None = None
    search_address: str | None = None
