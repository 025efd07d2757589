"""Every setting. Each is read from the environment as `ENDGRAIN_<NAME>`."""

import os
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from endgrain.errors import EndgrainError

ENV_PREFIX = "ENDGRAIN_"

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Port = Annotated[int, Field(ge=1, le=65535)]


def cores() -> int:
    return len(os.sched_getaffinity(0))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True)

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("endgrain"))
    downloads: Folder | None = None

    wrong_link_chance: float = Field(1e-4, gt=0, lt=1)
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    threads: PositiveInt = 1

    # Capped, because each vision process holds its own model and, on a GPU, its own CUDA context.
    vision_workers: PositiveInt = Field(default_factory=lambda: min(cores(), 4))
    matchers: PositiveInt = 1
    max_attempts: PositiveInt = 4
    sweep_seconds: PositiveFloat = 2
    task_seconds: PositiveInt = 600
    patience_seconds: PositiveFloat = 120

    database_url: str | None = Field(None, pattern=r"^postgres(ql)?(\+psycopg2)?://", repr=False)
    redis_url: str | None = Field(None, pattern=r"^rediss?://", repr=False)
    s3_url: str | None = Field(None, pattern=r"^https?://[^/@]+/?$")
    s3_access_key: str | None = None
    s3_secret_key: str | None = Field(None, repr=False)
    s3_bucket: str = "endgrain"

    listen: str = "127.0.0.1"
    api_port: Port | None = None
    api_token: str | None = Field(None, repr=False)
    flower_port: Port | None = None
    flower_password: str | None = Field(None, pattern=r"^[^,]+$", repr=False)

    def required(self, name: str) -> str:
        value = getattr(self, name)
        if value is None:
            raise EndgrainError(f"{ENV_PREFIX}{name.upper()} is not set.")
        return str(value)

    def as_environment(self) -> dict[str, str]:
        """These settings, for a child process."""
        values = self.model_dump(exclude_none=True)
        return {f"{ENV_PREFIX}{name.upper()}": str(value) for name, value in values.items()}
