"""The pages of a TIFF file or an EXIF block, from their directories alone.

Pillow makes objects of every number in a page's tags, at about 90 times their size in the file. It also
stops at the first page of a kind that it does not know.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import TiffTags
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import PREFIXES

MOST_PAGES = 1000
"""No more of a file are looked at."""
MOST_NUMBERS = 500_000
"""Enough for 200 megapixels in tiles of 32 by 32."""
PREVIEW_OR_MASK = 0b101
"""In a page's NewSubfileType."""
BIG_TIFF = b"+"
BYTE_TYPES = (TiffTags.BYTE, TiffTags.ASCII, TiffTags.UNDEFINED)
OFFSETS = (Base.StripOffsets, Base.TileOffsets)


class Page(NamedTuple):
    is_picture: bool
    """It is no preview and no mask."""
    numbers: int
    """In its tags, with those of its EXIF and its position."""


def pages_of(data: bytes) -> Iterator[Page]:
    """None if it is no TIFF. They end where the file is damaged."""
    if not data.startswith(tuple(PREFIXES)):
        return
    file, seen = _File(data), {0}
    place = file.number(file.width, file.width)
    with suppress(ValueError, OverflowError):
        while place not in seen and len(seen) <= MOST_PAGES and file.tags_read <= MOST_NUMBERS:
            seen.add(place)
            tags, place = file.directory(place)
            numbers = _numbers_in(tags)
            for pointer in (IFD.Exif, IFD.GPSInfo):
                with suppress(ValueError, OverflowError):
                    numbers += _numbers_in(file.directory(at)[0]) if (at := file.value(tags, pointer)) else 0
            yield Page(not file.value(tags, Base.NewSubfileType) & PREVIEW_OR_MASK, numbers)


def is_overfull(data: bytes) -> bool:
    """Whether reading the tags, up to those of the first picture, would take too much memory."""
    numbers = 0
    for page in pages_of(data):
        numbers += page.numbers
        if page.is_picture:
            break
    return numbers > MOST_NUMBERS


def _numbers_in(tags: NDArray[Any]) -> int:
    are_numbers = ~np.isin(tags["type"], BYTE_TYPES) | np.isin(tags["tag"], OFFSETS)
    return len(tags) + int(tags["count"][are_numbers].sum())


class _File:
    def __init__(self, data: bytes) -> None:
        self._data, self.width = data, 8 if BIG_TIFF in data[2:4] else 4
        self._order: Literal["little", "big"] = "little" if data.startswith(b"II") else "big"
        fields = [("tag", "u2"), ("type", "u2"), ("count", f"u{self.width}"), ("value", f"V{self.width}")]
        self.tags_read = 0
        self._entry = np.dtype(fields).newbyteorder(self._order)

    def number(self, place: int, size: int) -> int:
        return int.from_bytes(self._data[place : place + size], self._order)

    def directory(self, place: int) -> tuple[NDArray[Any], int]:
        """Its tags, and the next one's place. Pillow too passes over a tag that is larger than the file."""
        size, entry = 8 if self.width == 8 else 2, self._entry.itemsize
        count = min(self.number(place, size), (len(self._data) - place - size) // entry)
        if count <= 0:
            raise ValueError
        self.tags_read += count
        tags = np.frombuffer(self._data, self._entry, count, place + size)
        return tags[tags["count"] <= len(self._data)], self.number(place + size + count * entry, self.width)

    def value(self, tags: NDArray[Any], tag: int) -> int:
        for each in tags[tags["tag"] == tag][:1]:
            size = {TiffTags.SHORT: 2, TiffTags.LONG: 4, TiffTags.IFD: 4}.get(each["type"], self.width)
            return int.from_bytes(each["value"].tobytes()[:size], self._order)
        return 0
