"""When and where a photo says it was taken."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from endgrain.basics.clocks import best_time
from endgrain.imaging import xmp
from endgrain.imaging.decode import exif_of, open_image

FIRST_GPS_YEAR = 1980
RECONYX_HYPERFIRE = 0xF101


@dataclass(frozen=True)
class Capture:
    time: datetime | None = None
    """The camera's clock. It has a zone only if the camera recorded one: UTC is never assumed."""
    latitude: float | None = None
    longitude: float | None = None


def read_capture(data: bytes) -> Capture:
    """Read the EXIF block, and then XMP. What is missing or malformed is None, and never costs the photo."""
    image = open_image(data)
    camera, gps = (_directory(image, tag) for tag in (IFD.Exif, IFD.GPSInfo))
    packet = image.info.get("xmp")
    properties = xmp.read_properties(packet) if isinstance(packet, bytes | str) else {}
    clock = _time(camera) or xmp.time_in(properties) or _trail_camera_time(camera)
    time = best_time(clock, _satellite_time(gps), datetime.now(UTC))
    return Capture(time, *(as_fix(_position(gps)) or as_fix(xmp.position_in(properties)) or ()))


def as_fix(position: tuple[float, float] | None) -> tuple[float, float] | None:
    """A phone without a fix writes zeros."""
    return (
        position
        if position and any(position) and abs(position[0]) <= 90 and abs(position[1]) <= 180
        else None
    )


def position_block(capture: Capture) -> bytes:
    """EXIF that holds only the position. It is empty if there is none."""
    if capture.latitude is None or capture.longitude is None:
        return b""
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "NS"[capture.latitude < 0],
        GPS.GPSLatitude: (abs(capture.latitude), 0, 0),
        GPS.GPSLongitudeRef: "EW"[capture.longitude < 0],
        GPS.GPSLongitude: (abs(capture.longitude), 0, 0),
    }
    return exif.tobytes()


def _directory(image: Image.Image, tag: IFD) -> Mapping[int, Any]:
    try:
        return exif_of(image).get_ifd(tag)
    except Exception:  # Pillow raises many kinds of error on a malformed block
        return {}


def _time(camera: Mapping[int, Any]) -> datetime | None:
    """Not the plain DateTime tag, which editors overwrite."""
    clock, offset = (_text(camera.get(tag)) for tag in (Base.DateTimeOriginal, Base.OffsetTimeOriginal))
    for text, layout in ((clock + offset, "%Y:%m:%d %H:%M:%S%z"), (clock, "%Y:%m:%d %H:%M:%S")):
        with suppress(ValueError):
            return datetime.strptime(text, layout)
    return None


def _satellite_time(gps: Mapping[int, Any]) -> datetime | None:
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


def _position(gps: Mapping[int, Any]) -> tuple[float, float] | None:
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        latitude = _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef], "NS")
        return latitude, _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef], "EW")
    return None


def _degrees(parts: tuple[float, float, float], hemisphere: object, letters: str) -> float:
    sign = {letters[0]: 1, letters[1]: -1}[_text(hemisphere)[:1].upper()]
    degrees, minutes, seconds = map(float, parts)
    return sign * (degrees + minutes / 60 + seconds / 3600)


def _text(value: object) -> str:
    return str(value or "").strip("\0 ")
