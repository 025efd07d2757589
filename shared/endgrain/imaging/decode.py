"""From the bytes of a photo file to upright 8-bit RGB."""

import io
import math
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from endgrain.imaging.deep import deep_pixels, is_deep, to_eight_bits
from endgrain.imaging.mending import (
    JPEG_START,
    PNG_START,
    exif_block,
    is_progressive,
    jpeg_endings,
    jpeg_length,
    lacks_scans,
    without_metadata,
)
from endgrain.imaging.tiff_pages import is_overfull, pages_of

MAX_BYTES = 200_000_000
MAX_PIXELS = 200_000_000
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF", "AVIF", "PPM")
CHECK_SIDE = 64
"""Decoding this small is quick, and still reads the whole file."""
FIRST_SIDE = 1400
"""A longest side that is enough for a photo of one log."""
LARGE_PIXELS = 16_000_000
"""Above this, a picture in any format is reduced before it is copied."""
QUARTER_TURNS = (5, 6, 7, 8)
TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS replaces Pillow's lower limit


class UnreadablePhoto(ValueError):
    """The file is at fault. The text is the reason to give the user."""


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[np.uint8]
    """Height x width x 3, RGB, upright and read-only; smaller than `size` after a reduced decoding."""
    size: tuple[int, int]
    """Width and height of the full upright photo."""


def check_length(byte_count: int) -> None:
    if byte_count == 0:
        raise UnreadablePhoto("the file is empty")
    if byte_count > MAX_BYTES:
        raise UnreadablePhoto(f"the file is over the limit of {MAX_BYTES // 10**6} MB")


def is_photo_name(path: Path) -> bool:
    """For folders that hold other files beside their photos."""
    return Image.registered_extensions().get(path.suffix.lower()) in (*FORMATS, "MPO")


def read_photo(path: Path) -> bytes:
    try:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode):
            raise UnreadablePhoto("not an ordinary file")
        check_length(facts.st_size)
        return path.read_bytes()
    except OSError as error:
        raise UnreadablePhoto(f"the file cannot be read: {error.strerror}") from error


def read_limited(file: BinaryIO) -> bytes:
    """No more than it takes to know that a file is over the limit."""
    return file.read(MAX_BYTES + 1)


def open_image(data: bytes) -> Image.Image:
    """Read the header only."""
    check_length(len(data))
    if is_overfull(data):
        raise UnreadablePhoto("the TIFF has too many strips, tiles or tags; save it again, or as JPEG")
    try:
        image = _open(data)
    except UnidentifiedImageError as error:
        raise UnreadablePhoto(f"not a picture in a known format ({', '.join(FORMATS)})") from error
    except Exception as error:  # each decoder has error types of its own
        raise _damaged(error) from error
    return _within_limit(image)


def open_main_image(data: bytes) -> Image.Image:
    """The header of the picture itself, where a file begins with a preview of it."""
    image = open_image(data)
    if image.format != "TIFF":
        return image
    tags = exif_of(image)
    if ExifTags.Base.DNGVersion not in tags and data[8:10] != b"CR":
        if (page := _first_full_page(image, data)) is not None:
            return _within_limit(page)
        if ExifTags.Base.SubIFDs not in exif_of(image := open_image(data)):
            return image
    raise UnreadablePhoto("it is a camera's raw file; export it as JPEG or TIFF")


def later_pages(data: bytes) -> int:
    """How many pictures the file holds after the one that is read, without previews and animations."""
    image = open_image(data)
    if image.format == "TIFF":
        return max(0, sum(page.is_picture for page in pages_of(data)) - 1)
    return getattr(image, "n_frames", 1) - 1 if image.format == "HEIF" else 0


def exif_of(image: Image.Image) -> Image.Exif:
    """Empty if it is faulty. It reads no pixels, as Pillow's own method does for a PNG."""
    with suppress(Exception):  # Pillow raises many kinds of error on a malformed block
        if not is_overfull((image.info.get("exif") or b"").removeprefix(b"Exif\0\0")):
            return Image.Image.getexif(image)
    return Image.Exif()


def upright_size(image: Image.Image) -> tuple[int, int]:
    """From the header. Pillow gives a TIFF's size upright already."""
    is_turned = _orientation(image) in QUARTER_TURNS and image.format != "TIFF"
    return (image.height, image.width) if is_turned else image.size


def reduction(size: tuple[int, int], longest_side: int | None) -> int:
    if longest_side is None or size[0] * size[1] <= LARGE_PIXELS:
        return 1
    return max(1, max(size) // longest_side)


def decode(data: bytes, longest_side: int | None = None) -> Picture:
    """Decode a photo. A JPEG or a large picture may come back reduced, to no less than `longest_side`."""
    image = open_main_image(data)
    try:
        try:
            return _decode(data, image, longest_side)
        except (OSError, SyntaxError, ValueError):
            if (whole := _decode_mended(data, longest_side)) is None:
                raise
            return whole
    except MemoryError:
        raise
    except Exception as error:
        raise _damaged(error) from error


def require_whole(data: bytes) -> None:
    """For a file that may have been cut off: a JPEG decodes without complaint from zeros."""
    if data.startswith(JPEG_START) and jpeg_length(data) is None:
        open_image(data)
        with suppress(OSError, SyntaxError, ValueError):
            if _decode_mended(data, CHECK_SIDE) is not None:
                return
        raise UnreadablePhoto("the picture is truncated: it ends before its last pixels")


def _first_full_page(tiff: Image.Image, data: bytes) -> Image.Image | None:
    with suppress(Exception):  # a raw file's later pages are of no kind that Pillow knows
        tiff.seek(next(number for number, page in enumerate(pages_of(data)) if page.is_picture))
        return tiff
    return None


def _open(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    except Exception:
        if not data.startswith((JPEG_START, PNG_START)):
            raise
        return _open_bare(data)
    if image.format == "PNG" and (block := exif_block(data)):  # it may follow the pixels
        image.info["exif"] = block
    return image


def _open_bare(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(without_metadata(data)), formats=FORMATS)
    if block := exif_block(data):
        image.info["exif"] = block
        image._exif = None  # a JPEG has already looked for one
    return image


def _within_limit(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise UnreadablePhoto(
            f"{image.width} x {image.height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    return image


def _decode(data: bytes, image: Image.Image, longest_side: int | None) -> Picture:
    size, step = upright_size(image), reduction(image.size, longest_side)
    is_tiff = image.format == "TIFF"  # Pillow turns it as it loads
    turn = TO_UPRIGHT.get(_orientation(image))
    if is_deep(image):
        image = Image.fromarray(deep_pixels(data, image, step))
    else:
        if longest_side is not None:
            scale = longest_side / max(image.size)
            image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        image.load()
        if (step := reduction(image.size, longest_side)) > 1:
            smaller = math.ceil(image.width / step), math.ceil(image.height / step)
            image = image.resize(smaller, Image.Resampling.BOX)
        turn = None if is_tiff else turn
    return Picture(_rgb_pixels(image if turn is None else image.transpose(turn)), size)


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # a tag is parsed only now, and may be of any type
        return int(exif_of(image)[ExifTags.Base.Orientation])
    return 1


def _decode_mended(data: bytes, longest_side: int | None) -> Picture | None:
    """None unless every pixel is there."""
    if data.startswith(JPEG_START) and not lacks_scans(data):
        side = None if is_progressive(data) else longest_side  # its last scan shows only at full size
        first, second = (_decode(each, _open(each), side) for each in jpeg_endings(data))
        return first if np.array_equal(first.pixels, second.pixels) else None
    if data.startswith(PNG_START):
        return _decode(without_metadata(data), _open_bare(data), longest_side)
    return None


def _damaged(error: Exception) -> UnreadablePhoto:
    return UnreadablePhoto(f"the picture is truncated or damaged: {str(error).strip()}")


def _rgb_pixels(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode.startswith(("I", "F")):
        return np.dstack([to_eight_bits(np.asarray(image))] * 3)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
