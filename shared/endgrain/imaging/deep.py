"""Pixels of more than 8 bits. Pillow keeps only the high byte, which is nearly black for a 12-bit camera."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.TiffImagePlugin import BITSPERSAMPLE, TiffImageFile


def is_deep(image: Image.Image) -> bool:
    if isinstance(image, TiffImageFile):
        return int(np.max(image.tag_v2.get(BITSPERSAMPLE, 1))) > 8
    layouts = [tile.args for tile in getattr(image, "tile", ())]
    if image.format == "PPM" and image.mode == "RGB":
        return any(isinstance(layout, tuple) and layout[-1] > 255 for layout in layouts)
    return image.format == "PNG" and any(";16" in str(layout) for layout in layouts)


def deep_pixels(data: bytes, image: Image.Image, step: int) -> NDArray[np.uint8]:
    """RGB as it is stored, not yet upright. It keeps every `step`th pixel."""
    values = _tiff_values(data, image.tell(), step) if image.format == "TIFF" else _values(data, step)
    if values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1:]
        if alpha.min() < alpha.max():
            values = values * (alpha / np.float32(alpha.max()))
    pixels = to_eight_bits(values)
    return pixels if pixels.shape[2] == 3 else np.repeat(pixels, 3, axis=2)


def to_eight_bits(values: NDArray[np.generic]) -> NDArray[np.uint8]:
    """Files do not say how many of their bits the camera used, so the highlights set the scale."""
    levels = np.nan_to_num(values.astype(np.float32), copy=False)
    levels *= 255 / (float(np.percentile(levels, 99.9)) or 1.0)
    return np.ascontiguousarray(levels.clip(0, 255, out=levels).round(out=levels), dtype=np.uint8)


def _values(data: bytes, step: int) -> NDArray[np.number]:
    import cv2

    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its 16-bit pixels cannot be read")
    kept = np.atleast_3d(values[::step, ::step])
    return kept if kept.shape[2] == 1 else kept[..., [2, 1, 0, 3][: kept.shape[2]]]


def _tiff_values(data: bytes, number: int, step: int) -> NDArray[np.number]:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(io.BytesIO(data)) as file:
        page = file.pages[number].aspage()
        stored = page.asarray(maxworkers=1)
    values = np.atleast_3d(np.moveaxis(stored, 0, 2) if page.axes == "SYX" else stored)[::step, ::step]
    white = 2**page.bitspersample - 1
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return np.asarray((white - values[..., :3]) * (1 - values[..., 3:4] / np.float32(white)))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return np.asarray(values[..., :1].max() - values[..., :1])
    colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    return values[..., : colours + (page.extrasamples[:1] == (EXTRASAMPLE.UNASSALPHA,))]
