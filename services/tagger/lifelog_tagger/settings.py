"""The tagger's settings."""

from pathlib import Path

from lifelog.models.settings import ModelSettings


class TaggerSettings(ModelSettings):
    concepts_file: Path | None = None  # a team's own concepts, one name a line
