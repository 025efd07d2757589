"""The file that names the cameras."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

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

from endgrain.basics.domain import HOST, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import as_shown
from endgrain.imaging.metadata import Capture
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


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Profile(_Table):
    """What is true of every frame from a camera."""

    stage: Annotated[Stage, BeforeValidator(lambda text: str(text).lower())]
    site: Annotated[str, AfterValidator(as_shown)]
    time_zone: str
    organisation: Annotated[str, AfterValidator(as_shown)] = HOST
    latitude: float | None = None
    longitude: float | None = None
    millimetres_per_pixel: PositiveFloat | None = None
    silent_seconds: PositiveFloat = 600

    def origin(self, camera: str | None) -> Origin:
        known = self.model_dump(
            include=Profile.model_fields.keys() - {"silent_seconds", "latitude", "longitude"}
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
    stream: str | None = Field(None, pattern=r"^(rtsps?|https?)://", repr=False)
    ca_file: WholePath | None = None

    enabled: bool = True
    ignore: tuple[str, ...] = ()
    settle_seconds: PositiveFloat = 0.2
    burst: bool = False
    frames_per_log: int = Field(FRAMES_PER_LOG, ge=1, le=5)
    remove: bool = False
    remove_dropped: bool = False

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if sum(source is not None for source in (self.folder, self.bucket, self.video, self.stream)) > 1:
            raise ValueError("give only one of folder, bucket, video and stream")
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
