"""The time and position in a photo's XMP packet, where editors and drones keep them."""

import re
from contextlib import suppress
from datetime import datetime

from defusedxml.ElementTree import fromstring

EXIF, PHOTOSHOP = "{http://ns.adobe.com/exif/1.0/}", "{http://ns.adobe.com/photoshop/1.0/}"
TIMES = (f"{EXIF}DateTimeOriginal", f"{PHOTOSHOP}DateCreated")
"""Not CreateDate or ModifyDate, which may be those of an export."""
LONGEST_PACKET = 1_000_000


def read_properties(packet: bytes | str) -> dict[str, str]:
    """Each may be written as an attribute or as an element. A faulty packet has none."""
    text = packet.encode() if isinstance(packet, str) else packet
    found: dict[str, str] = {}
    with suppress(SyntaxError, ValueError, LookupError):
        for element in fromstring(text[:LONGEST_PACKET].rstrip(b"\0")).iter():
            found |= {element.tag: (element.text or "").strip(), **element.attrib}
    return found


def time_in(properties: dict[str, str]) -> datetime | None:
    for name in TIMES:
        with suppress(ValueError):
            if "T" in (text := properties.get(name, "")):
                return datetime.fromisoformat(text)
    return None


def position_in(properties: dict[str, str]) -> tuple[float, float] | None:
    with suppress(KeyError, ValueError):
        return _degrees(properties[f"{EXIF}GPSLatitude"], "NS"), _degrees(
            properties[f"{EXIF}GPSLongitude"], "EW"
        )
    return None


def _degrees(text: str, letters: str) -> float:
    """As 59,19.75N or 59,19,45N."""
    if not (found := re.fullmatch(rf"(\d+),([\d.]+)(?:,([\d.]+))?([{letters}])", text)):
        raise ValueError(text)
    angle = int(found[1]) + float(found[2]) / 60 + float(found[3] or 0) / 3600
    return angle if found[4] == letters[0] else -angle
