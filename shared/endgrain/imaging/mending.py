"""Getting at the pixels of a whole JPEG or PNG whose metadata or last marker is faulty."""

import re
from collections.abc import Iterator

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
PNG_START = b"\x89PNG\r\n\x1a\n"
PROGRESSIVE, SCAN, END = 0xC2, 0xDA, 0xD9
METADATA = {*range(0xE0, 0xF0), 0xFE} - {0xEE}
"""Every application's segment and the comment, but for Adobe's, which says how the colours are coded."""
BETWEEN_SCANS = {0xC4, 0xDB, 0xDD, SCAN}
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_FILLERS = (b"\x00" * 2048, b"\xab" * 2048)


def jpeg_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Each segment's marker, start and end. A scan includes its pixels."""
    place, has_scan = len(JPEG_START), False
    while found := _MARKER.search(data, place):
        marker, start = found[0][1], found.start()
        if marker == END:
            yield marker, start, found.end()
            return
        place = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        if has_scan and marker not in BETWEEN_SCANS | METADATA:
            return
        if marker == SCAN:
            following = _MARKER.search(data, place)
            place, has_scan = following.start() if following else len(data), True
        yield marker, start, place


def jpeg_length(data: bytes) -> int | None:
    """Up to its end marker, if it has one. Phones put clips and depth maps after that."""
    return next((end for marker, _, end in jpeg_segments(data) if marker == END), None)


def is_progressive(data: bytes) -> bool:
    return any(marker == PROGRESSIVE for marker, _, _ in jpeg_segments(data))


def lacks_scans(data: bytes) -> bool:
    """Whether a progressive JPEG stops before each colour has had the last bit of its finest detail."""
    unfinished: set[int] = set()
    for marker, start, _ in jpeg_segments(data):
        header = data[start + 4 : start + 2 + int.from_bytes(data[start + 2 : start + 4])]
        if marker == PROGRESSIVE:
            unfinished = set(header[6::3])
        elif marker == SCAN and len(header) > 4 and header[-2] == 63 and header[-1] % 16 == 0:
            unfinished -= set(header[1:-3:2])
    return bool(unfinished)


def without_metadata(data: bytes) -> bytes:
    if data.startswith(PNG_START):
        return PNG_START + b"".join(data[a:b] for kind, a, b in _png_chunks(data) if kind in PIXEL_CHUNKS)
    kept = (data[start:end] for marker, start, end in jpeg_segments(data) if marker not in METADATA)
    return JPEG_START + b"".join(kept)


def exif_block(data: bytes) -> bytes:
    """Of a JPEG or a PNG. It is empty if there is none."""
    if data.startswith(PNG_START):
        return next((data[a + 8 : b - 4] for kind, a, b in _png_chunks(data) if kind == b"eXIf"), b"")
    blocks = (data[start + 4 : end] for marker, start, end in jpeg_segments(data) if marker == 0xE1)
    return next((block for block in blocks if block.startswith(b"Exif\0\0")), b"")


def jpeg_endings(data: bytes) -> list[bytes]:
    """The file with an end marker, twice, after different fillers.

    A decoder makes up what is missing and does not say so. If both give one picture, it read no filler.
    """
    scans = [(start, end) for marker, start, end in jpeg_segments(data) if marker == SCAN] or [(0, len(data))]
    # In a file that is not progressive, a later scan belongs to a trailer.
    start, end = scans[-1 if is_progressive(data) else 0]
    # Without the restart marker that is due, a file that ends just before it would skip the filler.
    restart = bytes([0xFF, 0xD0 + len(_RESTART.findall(data, start, end)) % 8])
    scan = data[:end].rstrip(b"\xff")  # these only pad a marker
    body = scan[: len(scan.rstrip(b"\0")) + 1]  # one zero may be the scan's own
    return [body + filler + restart + filler + JPEG_END for filler in _FILLERS]


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    start = len(PNG_START)
    while start + 8 <= len(data):
        end = start + 12 + int.from_bytes(data[start : start + 4])
        yield data[start + 4 : start + 8], start, end
        start = end
