"""Reads the photos that models learn from."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.errors import EndgrainError
from endgrain.imaging.decode import UnreadablePhoto, decode, open_image, read_photo
from endgrain.simulate.cut import Cut
from endgrain.vision.outline import Outline, largest_outline

BLACK = 18


class NoFace(EndgrainError):
    """A photo to learn from is unreadable, or shows nothing."""


@dataclass(frozen=True)
class Outlined:
    """A photo with every face in it outlined."""

    pixels: Array
    outlines: list[Array]
    """(N, 2) pixels each."""
    exact: bool = True
    """False where the outlines are ellipses drawn in boxes."""


def read_rgb(path: Path, longest_side: int) -> Array:
    try:
        pixels = decode(read_photo(path), longest_side).pixels
    except UnreadablePhoto as error:
        raise NoFace(f"{path}: {error}") from None
    scale = min(1.0, longest_side / max(pixels.shape))
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def outline_on_black(pixels: Array, path: Path) -> Outline:
    outline = largest_outline(np.maximum.reduce(cv2.split(pixels)) > BLACK)
    if outline is None:
        raise NoFace(f"{path} shows no face on black.")
    return outline


def read_cutout(path: Path, longest_side: int) -> Cut:
    """One face on black."""
    pixels = read_rgb(path, longest_side)
    mask = outline_on_black(pixels, path).mask(pixels.shape)
    return Cut(pixels.astype(np.float32), cv2.erode(mask, np.ones((3, 3)), borderValue=0).astype(np.float32))


def read_cutouts(folder: Path, longest_side: int) -> list[Cut]:
    """Every face in `folder`, with its pith where `pith.csv` gives one."""
    with (folder / "pith.csv").open() as file:
        piths = {row["photo"]: (float(row["x"]), float(row["y"])) for row in csv.DictReader(file)}
    cuts = []
    for path in sorted(folder.glob("*.jpg")):
        cut = read_cutout(path, longest_side)
        if path.name in piths:
            cut = replace(cut, pith=complex(*np.divide(piths[path.name], open_image(path.read_bytes()).size)))
        cuts.append(cut)
    return cuts


def rasterise(outlines: list[Array], shape: tuple[int, ...]) -> Array:
    """(H, W) int32 with outline `i` filled with `i + 1`. Coordinates count from the pixels' corners."""
    labels = np.zeros(shape[:2], np.int32)
    for number, outline in enumerate(outlines, 1):
        cv2.fillPoly(labels, [np.round((outline - 0.5) * 16).astype(np.int32)], number, shift=4)
    return labels
