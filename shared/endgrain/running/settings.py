"""Every setting. Each is read from the environment as `ENDGRAIN_<NAME>`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

import platformdirs
from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from endgrain.basics.domain import PipelineName
from endgrain.basics.errors import EndgrainError

ENV_PREFIX = "ENDGRAIN_"
LOOPBACK = "127.0.0.1"
FLOWER_USER = "endgrain"
S3_URL = r"^https?://[^/@]+/?$"
BUCKET_NAME = r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$"
S3_REGION = r"^[\w.-]{1,63}$"
HOST_NAME = r"^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$"
TILE_URL = r"^https?://(\{s\}\.)?[A-Za-z0-9.-]+(:\d+)?/([^\s{}]|\{([zxyr]|-y)\})+$"
ISSUER = r"https://[^/@\s?#]+(/[^\s?#]*)?|http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(/[^\s?#]*)?"
WHSEC = r"whsec_([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2,3})?={0,2}"

Place = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Port = Annotated[int, Field(ge=1, le=65535)]


def cores() -> int:
    return len(os.sched_getaffinity(0))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True)

    home: Place = Field(default_factory=lambda: platformdirs.user_data_path("endgrain"))
    downloads: Place = Field(default_factory=lambda: platformdirs.user_cache_path("endgrain"))
    cameras_file: Place | None = None

    # While these four are unset, a database keeps what it has in service.
    pipeline: PipelineName | None = None
    models: Place | None = None
    gallery_parts: int | None = Field(None, ge=1, le=1000)
    live_days: int | None = Field(None, ge=0, le=36_500)

    wrong_link_chance: float = Field(1e-4, gt=0, lt=1)
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    precision: Literal["auto", "float32"] = "auto"
    threads: PositiveInt = 1

    # Capped, because each vision process holds its own model and, on a GPU, its own CUDA context.
    vision_workers: PositiveInt = Field(default_factory=lambda: min(cores(), 4))
    matchers: PositiveInt = 1
    matcher_part: PositiveInt = 1
    leaf_workers: PositiveInt = 1
    max_attempts: PositiveInt = 4
    sweep_seconds: PositiveFloat = 2
    task_seconds: PositiveInt = 600
    patience_seconds: PositiveFloat = 120

    database_url: str | None = Field(None, pattern=r"^postgres(ql)?(\+psycopg2)?://", repr=False)
    redis_url: str | None = Field(None, pattern=r"^rediss?://", repr=False)
    s3_url: str | None = Field(None, pattern=S3_URL)
    s3_access_key: str | None = None
    s3_secret_key: str | None = Field(None, repr=False)
    s3_bucket: str = Field("endgrain", pattern=BUCKET_NAME)
    s3_region: str | None = Field(None, pattern=S3_REGION)
    s3_folder: Place | None = None

    backup_folder: Place | None = None
    backup_hours: PositiveFloat = Field(24, le=8760)

    listen: str = LOOPBACK
    api_port: Port | None = None
    api_token: str | None = Field(None, repr=False)
    quota_factor: float = Field(1, gt=0, le=1e6)
    flower_port: Port | None = None
    flower_password: str | None = Field(None, pattern=r"^[^,]+$", repr=False)
    metrics_listen: str = LOOPBACK  # apart from `listen`, because the metrics need no password
    metrics_port: Port | None = None

    https_host: str | None = Field(None, pattern=HOST_NAME)
    https_port: Port = 443
    https_flower_port: Port = 5443
    https_listen: str = Field("0.0.0.0", pattern=r"^[0-9a-fA-F.:]+$")

    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(None, repr=False)
    oidc_admin_groups: str | None = None
    oidc_manager_groups: str | None = None
    oidc_auditor_groups: str | None = None
    oidc_groups_claim: str = "groups"
    oidc_scopes: str = "openid profile email"
    oidc_ca_file: Place | None = None
    oidc_issuer: str | None = None  # after the others, which its check reads

    tile_url: str | None = Field(None, pattern=TILE_URL, repr=False)  # it may hold a key
    tile_credit: str | None = None

    webhook_url: str | None = Field(None, pattern=r"^https?://[^/@\s]+(/\S*)?$", repr=False)
    webhook_secret: str | None = Field(None, min_length=16, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _keys_from_url(cls, given: dict[str, Any]) -> dict[str, Any]:
        """As in the other two URLs, the login may stand before the host."""
        url = re.fullmatch(r"(https?://)([^:/@]+):([^/@]+)@(.+)", str(given.get("s3_url")))
        if url is None:
            return given
        return given | {
            "s3_url": url[1] + url[4],
            "s3_access_key": unquote(url[2]),
            "s3_secret_key": unquote(url[3]),
        }

    @field_validator("webhook_secret")
    @classmethod
    def _decodable(cls, secret: str | None) -> str | None:
        if secret and secret.startswith("whsec_") and not re.fullmatch(WHSEC, secret):
            raise ValueError("what follows whsec_ must be Base64")
        return secret

    @field_validator("oidc_issuer")
    @classmethod
    def _usable(cls, issuer: str | None, others: ValidationInfo) -> str | None:
        if issuer is None:
            return None
        if not re.fullmatch(ISSUER, issuer) or "/.well-known/" in issuer:
            raise ValueError("give the provider's https:// address, without /.well-known/ and what follows")
        if not others.data.get("oidc_client_id"):
            raise ValueError(f"it needs {ENV_PREFIX}OIDC_CLIENT_ID")
        if not any(others.data.get(f"oidc_{role}_groups") for role in ("admin", "manager", "auditor")):
            raise ValueError(f"it needs the groups of a role, such as {ENV_PREFIX}OIDC_MANAGER_GROUPS")
        return issuer

    def required(self, name: str) -> str:
        value = getattr(self, name)
        if value is None:
            raise EndgrainError(f"{ENV_PREFIX}{name.upper()} is not set.")
        return str(value)

    @property
    def camera_file_path(self) -> Path:
        return self.cameras_file or self.home / "cameras.toml"

    @property
    def spools(self) -> Path:
        return self.home / "spool"

    @property
    def data_folders(self) -> list[Path]:
        """Where servers on this machine keep the records and the photos."""
        folders = (self.home / "postgres" / "data", self.s3_folder)
        return [folder for folder in folders if folder is not None and folder.exists()]

    @property
    def has_servers(self) -> bool:
        return None not in (self.database_url, self.redis_url, self.s3_url)

    @property
    def api_url(self) -> str | None:
        return self._address(self.listen, self.api_port)

    @property
    def flower_url(self) -> str | None:
        return self._address(self.listen, self.flower_port)

    @property
    def https_url(self) -> str | None:
        return self.https_host and f"https://{self.https_host}:{self.https_port}".removesuffix(":443")

    @property
    def https_flower_url(self) -> str | None:
        return self.https_host and f"https://{self.https_host}:{self.https_flower_port}"

    @property
    def metrics_url(self) -> str | None:
        address = self._address(self.metrics_listen, self.metrics_port)
        return address and f"{address}/metrics"

    @staticmethod
    def _address(listen: str, port: int | None) -> str | None:
        if port is None:
            return None
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(listen, listen)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def completed_by(self, values: Mapping[str, object]) -> "Settings":
        """These settings, with `values` in place of those that are unset."""
        return self.model_copy(update={name: values[name] for name in values if getattr(self, name) is None})

    def as_environment(self) -> dict[str, str]:
        """These settings, for a child process."""
        values = self.model_dump(exclude_none=True)
        return {f"{ENV_PREFIX}{name.upper()}": str(value) for name, value in values.items()}


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        # The value is left out because it may hold a password.
        problems = (f"{ENV_PREFIX}{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
        raise EndgrainError("; ".join(problems)) from None
