"""The file that names the cameras."""

import tomllib
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from endgrain.basics.clocks import TOLERANCE_SECONDS
from endgrain.basics.domain import HOST, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import as_shown
from endgrain.imaging.metadata import Capture
from endgrain.imaging.stream_logins import with_escaped_login
from endgrain.ingest.origin import Origin
from endgrain.ingest.videos import FRAMES_PER_LOG
from endgrain.queues.steps import Urgency
from endgrain.running.settings import BUCKET_NAME, S3_REGION, S3_URL, Settings


def _absolute(path: Path) -> Path:
    if not path.expanduser().is_absolute():
        raise ValueError("give the whole path, from /")
    return path.expanduser()


WholePath = Annotated[Path, AfterValidator(_absolute)]
CameraName = Annotated[str, Field(pattern=r"^\w[\w .-]{0,63}$")]
StreamAddress = Annotated[str, Field(pattern=r"^(rtsps?|https?)://"), AfterValidator(with_escaped_login)]


class Source(StrEnum):
    """Each is also the option that says where it is."""

    FOLDER = "folder"
    BUCKET = "bucket"
    VIDEO = "video"
    STREAM = "stream"


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Profile(_Table):
    """What other services know of a camera. It never holds the source's address, or its password."""

    stage: Annotated[Stage, BeforeValidator(lambda text: str(text).lower())]
    site: Annotated[str, AfterValidator(as_shown)]
    time_zone: str
    organisation: Annotated[str, AfterValidator(as_shown)] = HOST
    latitude: float | None = None
    longitude: float | None = None
    millimetres_per_pixel: PositiveFloat | None = None
    silent_seconds: PositiveFloat = 600
    tolerance_seconds: float = Field(TOLERANCE_SECONDS, gt=0, le=60)
    enabled: bool = True
    source: Source | None = None
    """None if it takes uploads only."""

    def origin(self, camera: str | None) -> Origin:
        known = self.model_dump(
            include={"stage", "site", "time_zone", "organisation", "millimetres_per_pixel"}
        )
        return Origin(
            **known,
            device=Capture(None, self.latitude, self.longitude),
            camera=camera,
            urgency=Urgency.CAMERA,
        )


class Bucket(_Table):
    url: str = Field(pattern=S3_URL)
    name: str = Field(pattern=BUCKET_NAME)
    prefix: str = ""
    access_key: str
    secret_key: str = Field(repr=False)
    region: str | None = Field(None, pattern=S3_REGION)


class Camera(Profile):
    """One with no source takes uploads only."""

    folder: WholePath | None = None
    bucket: Bucket | None = None
    video: WholePath | None = None
    stream: StreamAddress | None = Field(None, repr=False)
    ca_file: WholePath | None = None

    ignore: tuple[str, ...] = ()
    settle_seconds: PositiveFloat = 0.2
    burst: bool = False
    frames_per_log: int = Field(FRAMES_PER_LOG, ge=1, le=5)
    remove: bool = False
    remove_dropped: bool = False

    @model_validator(mode="before")
    @classmethod
    def _with_source(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        sources = [each for each in Source if given.get(each) is not None]
        source = sources[0] if sources else None
        if len(sources) > 1 or given.get("source", source) != source:
            raise ValueError("for its source, give only one of folder, bucket, video and stream")
        return given | {"source": source}

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        try:
            if self.origin(None).site is None:
                raise ValueError("its site is blank")
        except EndgrainError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        return self


class _File(_Table):
    cameras: dict[CameraName, Camera] = {}


def read_cameras(settings: Settings) -> dict[str, Camera]:
    path = settings.camera_file_path
    if settings.cameras_file is None and not path.exists():
        return {}
    try:
        cameras = _File.model_validate(tomllib.loads(path.read_text("utf-8-sig"))).cameras
    except ValidationError as error:
        # The values are left out because one may hold a password.
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise EndgrainError(f"{path}: {'; '.join(problems)}.") from None
    except UnicodeDecodeError:
        raise EndgrainError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise EndgrainError(f"{path} cannot be read: {error}.") from None
    for name, camera in cameras.items():
        holds_home = camera.folder is not None and settings.home.is_relative_to(camera.folder.resolve())
        if holds_home or (camera.bucket is not None and camera.bucket.name == settings.s3_bucket):
            raise EndgrainError(
                f"{path}: the camera {name} would watch endgrain's own data. Give it its own place."
            )
    return cameras
