"""When and where a photo says it was taken."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from endgrain.imaging.decode import open_image

FIRST_GPS_YEAR = 1980
RECONYX_HYPERFIRE = 0xF101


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
    return Capture(_time(camera) or _satellite_time(gps) or _trail_camera_time(camera), *_position(gps))


def _time(camera: Mapping[int, Any]) -> datetime | None:
    clock, offset = (_text(camera.get(tag)) for tag in (Base.DateTimeOriginal, Base.OffsetTimeOriginal))
    for text, layout in ((clock + offset, "%Y:%m:%d %H:%M:%S%z"), (clock, "%Y:%m:%d %H:%M:%S")):
        with suppress(ValueError):
            return datetime.strptime(text, layout)
    return None


def _satellite_time(gps: Mapping[int, Any]) -> datetime | None:
    """Preferred to the plain DateTime tag, which editors overwrite."""
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError, OverflowError):
        hours, minutes, seconds = map(float, gps[GPS.GPSTimeStamp])
        day = datetime.strptime(_text(gps[GPS.GPSDateStamp]), "%Y:%m:%d").replace(tzinfo=UTC)
        if day.year > FIRST_GPS_YEAR:  # a receiver without a fix writes its epoch
            return day + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return None


def _trail_camera_time(camera: Mapping[int, Any]) -> datetime | None:
    """Reconyx cameras keep their clock in the maker's note alone."""
    with suppress(KeyError, TypeError, ValueError, struct.error):
        version, second, minute, hour, month, day, year = struct.unpack_from(
            "<H20x6H", camera[Base.MakerNote]
        )
        if version == RECONYX_HYPERFIRE:
            return datetime(year, month, day, hour, minute, second)
    return None


def _position(gps: Mapping[int, Any]) -> tuple[float, float] | tuple[None, None]:
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        latitude = _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef], "NS")
        longitude = _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef], "EW")
        has_fix = latitude != 0 or longitude != 0  # a phone without a fix writes zeros
        if has_fix and abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    return None, None


def _degrees(parts: tuple[float, float, float], hemisphere: object, letters: str) -> float:
    sign = {letters[0]: 1, letters[1]: -1}[_text(hemisphere)[:1].upper()]
    degrees, minutes, seconds = map(float, parts)
    return sign * (degrees + minutes / 60 + seconds / 3600)


def _text(value: object) -> str:
    return str(value or "").strip("\0 ")
