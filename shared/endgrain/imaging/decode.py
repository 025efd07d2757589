"""From the bytes of a photo file to upright 8-bit RGB."""

import io
import math
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

MAX_BYTES = 200_000_000
MAX_PIXELS = 200_000_000
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF", "AVIF", "PPM")
CHECK_SIDE = 64
"""Decoding this small is quick, and still reads the whole file."""
QUARTER_TURNS = (5, 6, 7, 8)

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS replaces Pillow's lower limit


class UnreadablePhoto(ValueError):
    """The file is at fault. The text is the reason to give the user."""


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[np.uint8]
    """Height x width x 3, RGB, upright; smaller than `size` after a reduced decoding."""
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
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError as error:
        raise UnreadablePhoto(f"not a picture in a known format ({', '.join(FORMATS)})") from error
    except Exception as error:  # each decoder has error types of its own
        raise _damaged(error) from error
    if image.width * image.height > MAX_PIXELS:
        raise UnreadablePhoto(
            f"{image.width} x {image.height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    return image


def decode(data: bytes, longest_side: int | None = None) -> Picture:
    """Decode a photo. A JPEG may come back reduced, to no less than `longest_side`."""
    image = open_image(data)
    try:
        if _has_deep_colour(image):
            pixels = _deep_colour_pixels(data)
            return Picture(pixels, (pixels.shape[1], pixels.shape[0]))
        width, height = image.size
        if longest_side is not None:
            scale = longest_side / max(width, height)
            image.draft(None, (math.ceil(width * scale), math.ceil(height * scale)))
        image.load()  # turns a TIFF upright and drops its tag, so the tag is read afterwards
        if image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS:
            width, height = height, width
        ImageOps.exif_transpose(image, in_place=True)
        return Picture(_rgb_pixels(image), (width, height))
    except MemoryError:
        raise
    except Exception as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> UnreadablePhoto:
    return UnreadablePhoto(f"the picture is truncated or damaged: {str(error).strip()}")


def _rgb_pixels(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode.startswith(("I", "F")):
        return np.dstack([_to_eight_bits(np.asarray(image))] * 3)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _has_deep_colour(image: Image.Image) -> bool:
    """Pillow keeps only the high byte of 16-bit colour, which is nearly black for a 12-bit camera."""
    return any("RGB;16" in str(tile.args) for tile in getattr(image, "tile", ())) and image.format != "BMP"


def _deep_colour_pixels(data: bytes) -> NDArray[np.uint8]:
    import cv2

    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if values is None:
        raise ValueError("its 16-bit pixels cannot be read")
    return _to_eight_bits(values[..., ::-1])


def _to_eight_bits(values: NDArray[np.generic]) -> NDArray[np.uint8]:
    """Files do not say how many of their bits the camera used, so the highlights set the scale."""
    levels = np.nan_to_num(values.astype(np.float32))
    white = float(np.percentile(levels, 99.9)) or 1.0
    return np.ascontiguousarray(np.clip(levels * (255 / white), 0, 255).round(), dtype=np.uint8)
