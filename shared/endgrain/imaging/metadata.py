"""When and where a photo says it was taken."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from endgrain.imaging.decode import open_image


@dataclass(frozen=True)
class Capture:
    time: datetime | None = None
    """The camera's clock. It has a zone only if the camera recorded one: UTC is never assumed."""
    latitude: float | None = None
    longitude: float | None = None


def read_capture(data: bytes) -> Capture:
    """Read the EXIF block. What is missing or malformed is None, and never costs the photo."""
    image = open_image(data)
    try:
        exif = image.getexif()
        camera, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    except Exception:  # Pillow raises many kinds of error on a malformed block
        return Capture()
    return Capture(_time(camera), *_position(gps))


def _time(camera: Mapping[int, Any]) -> datetime | None:
    clock, offset = (_text(camera.get(tag)) for tag in (Base.DateTimeOriginal, Base.OffsetTimeOriginal))
    for text, layout in ((clock + offset, "%Y:%m:%d %H:%M:%S%z"), (clock, "%Y:%m:%d %H:%M:%S")):
        with suppress(ValueError):
            return datetime.strptime(text, layout)
    return None


def _position(gps: Mapping[int, Any]) -> tuple[float, float] | tuple[None, None]:
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        latitude = _degrees(gps[GPS.GPSLatitude], negative=_text(gps[GPS.GPSLatitudeRef]) == "S")
        longitude = _degrees(gps[GPS.GPSLongitude], negative=_text(gps[GPS.GPSLongitudeRef]) == "W")
        has_fix = latitude != 0 or longitude != 0  # a phone without a fix writes zeros
        if has_fix and abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    return None, None


def _degrees(parts: tuple[float, float, float], negative: bool) -> float:
    degrees, minutes, seconds = map(float, parts)
    return (-1 if negative else 1) * (degrees + minutes / 60 + seconds / 3600)


def _text(value: object) -> str:
    return str(value or "").strip("\0 ")
