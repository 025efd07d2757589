"""What decoding a photo would cost in memory. A file of 600 kB can hold 150 megapixels."""

from itertools import dropwhile

from PIL import Image

from endgrain.imaging.decode import CHECK_SIDE, decode, open_main_image, reduction, require_whole
from endgrain.imaging.deep import is_deep
from endgrain.imaging.mending import END, JPEG_END, JPEG_START, SCAN, jpeg_length, jpeg_segments

LIGHT_BYTES = 200_000_000
"""What any process may spend on one photo. A costlier one is left to the vision workers."""
LOADING_BYTES = {"WEBP": 18, "HEIF": 11, "AVIF": 11}
"""For each pixel. These decoders hold whole copies of their own."""
PLAIN_BYTES, DEEP_BYTES, CONVERTING_BYTES, DEEP_CONVERTING_BYTES = 8, 20, 12, 48
SEQUENTIAL_JPEG = {0xC0, 0xC1}
TRIED_BYTES = 1000
"""Of a scan: its header, and enough pixels to use every table."""


def decoding_bytes(data: bytes, longest_side: int) -> int:
    """An upper estimate from the header, apart from the file itself. Raises `UnreadablePhoto`."""
    image = open_main_image(data)
    stored = image.width * image.height
    if image.format in ("JPEG", "MPO"):
        coefficients = 0 if _has_one_scan(data, image) else 2 * len(image.getbands()) * stored
        if coefficients and jpeg_length(data) is None:
            return coefficients + 2 * CONVERTING_BYTES * stored
        scale = longest_side / max(image.size)
        image.draft(None, (int(image.width * scale) + 1, int(image.height * scale) + 1))
        return coefficients + (4 + CONVERTING_BYTES) * image.width * image.height
    kept = stored // reduction(image.size, longest_side) ** 2
    if is_deep(image) or image.mode.startswith(("I", "F")):
        return DEEP_BYTES * stored + DEEP_CONVERTING_BYTES * kept
    loading = LOADING_BYTES.get(str(image.format), PLAIN_BYTES) * stored
    if image.format in ("HEIF", "AVIF") and image.has_transparency_data:
        loading += 4 * stored
    return max(loading, 4 * stored + CONVERTING_BYTES * kept * (1 + image.has_transparency_data))


def is_light(data: bytes, longest_side: int = CHECK_SIDE) -> bool:
    return decoding_bytes(data, longest_side) <= LIGHT_BYTES


def check(data: bytes) -> None:
    """Raises `UnreadablePhoto`. Of a costly photo it reads only the header, and a worker judges the rest."""
    if not is_light(data):
        return
    if scan := _unbroken_scan(data):
        # The decoder finds fault only with markers and tables, so the rest of the pixels can wait.
        decode(data[: scan + TRIED_BYTES] + JPEG_END, CHECK_SIDE)
    else:
        decode(data, CHECK_SIDE)
        require_whole(data)


def _unbroken_scan(data: bytes) -> int | None:
    """Where a JPEG's only scan begins, if no marker lies between that and the end marker."""
    if not (data.startswith(JPEG_START) and _has_one_scan(data, open_main_image(data))):
        return None
    (_, start, _), *later = dropwhile(lambda segment: segment[0] != SCAN, jpeg_segments(data))
    return start if [marker for marker, _, _ in later] == [END] else None


def _has_one_scan(data: bytes, image: Image.Image) -> bool:
    """Any other JPEG is held whole while it is read, however small it is wanted."""
    is_sequential = False
    for marker, start, _ in jpeg_segments(data):
        if marker == SCAN:
            return is_sequential and data[start + 4 : start + 5] == bytes([len(image.getbands())])
        is_sequential |= marker in SEQUENTIAL_JPEG
    return False
