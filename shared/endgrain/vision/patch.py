"""A face cut from its photo and squared up: centred, of one size, and round."""

import io
import json
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from endgrain.basics.arrays import Array
from endgrain.vision.outline import Outline, warp

SIDE = 768
"""Pixels. Set by hand: a larger patch shows finer wood, but every later step costs more."""
RADIUS = 310
"""Of the face's ellipse. The rest of the side leaves room for lobes. Set by hand."""
JPEG_QUALITY = 92
"""Templates are made from the stored patch, so it must keep the grain. Set by hand."""
LEAST_ON_FRAME, MOST_ON_FRAME = 0.12, 0.6
"""The shares of an outline on the photo's edge between which it is completed. With less there is no need, and
with more too little is left to fit. Set by hand."""
MOST_GROWTH = 2.5
"""Times the area that shows, beyond which the fitted ellipse is not believed. Set by hand."""


@dataclass(frozen=True)
class Patch:
    pixels: Array
    """(SIDE, SIDE, 3) uint8 RGB, or (SIDE, SIDE) grey."""
    outline: Outline
    to_photo: Array
    """2 x 3, from this patch to the full photo."""
    photo_size: tuple[int, int] | None = None

    @classmethod
    def cut(cls, pixels: Array, outline: Outline, size: tuple[int, int]) -> "Patch":
        """Making the outline round undoes a camera's tilt, all but its perspective.

        `outline` is in pixels of a photo of `size`, of which `pixels` may be a reduced copy.
        """
        whole = _completed(outline, size)
        linear = RADIUS * np.linalg.inv(whole.ellipse)
        to_patch = np.c_[linear, SIDE / 2 - linear @ whole.centre]
        squared = warp(pixels, to_patch * (*np.divide(size, pixels.shape[1::-1]), 1), (SIDE, SIDE))
        return cls(squared, outline.mapped(to_patch), cv2.invertAffineTransform(to_patch), size)

    def reframed(self, affine: Array) -> "Patch":
        to_photo = self.to_photo @ np.linalg.inv(np.r_[affine, [[0, 0, 1]]])
        pixels = warp(self.pixels, affine, (SIDE, SIDE))
        return Patch(pixels, self.outline.mapped(affine), to_photo, self.photo_size)

    @property
    def grey(self) -> Array:
        return self.pixels if self.pixels.ndim == 2 else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    def to_bytes(self) -> bytes:
        """A plain JPEG, with the geometry in its comment."""
        geometry = {
            "outline": self.outline.evenly_spaced().round(1).tolist(),
            "to_photo": self.to_photo.tolist(),
            "photo_size": self.photo_size,
        }
        file = io.BytesIO()
        Image.fromarray(self.pixels).save(file, "JPEG", quality=JPEG_QUALITY, comment=json.dumps(geometry))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, mode: str = "RGB") -> "Patch":
        image = Image.open(io.BytesIO(data), formats=["JPEG"])
        image.draft(mode, None)
        geometry = json.loads(image.info["comment"])
        outline, size = Outline(np.array(geometry["outline"])), geometry.get("photo_size")
        return cls(np.asarray(image), outline, np.array(geometry["to_photo"]), size and tuple(size))


def pixels_across(to_photo: Array) -> float:
    """How many of the photo's pixels a face spans, which bounds the detail in its patch."""
    return float(2 * RADIUS * np.sqrt(abs(np.linalg.det(to_photo[:, :2]))))


def _completed(outline: Outline, size: tuple[int, int]) -> Outline:
    """Where the frame cuts a face off, the ellipse through the rest of its edge stands in."""
    points, on_frame = outline.evenly_spaced(), outline.on_frame(size)
    if not LEAST_ON_FRAME < on_frame.mean() < MOST_ON_FRAME:
        return outline
    (x, y), (width, height), degrees = cv2.fitEllipseDirect(points[~on_frame].astype(np.float32))
    turn = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    ring = (width * np.cos(turn) + 1j * height * np.sin(turn)) / 2 * np.exp(1j * np.radians(degrees))
    whole = Outline(np.c_[ring.real + x, ring.imag + y])
    return whole if outline.area < whole.area < MOST_GROWTH * outline.area else outline
