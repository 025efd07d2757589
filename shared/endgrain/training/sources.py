"""Reads the photos that the shipped models learn from. The layout is in docs/training.md."""

import csv
import json
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from endgrain.arrays import Array
from endgrain.imaging.decode import decode, open_image
from endgrain.simulate.cut import Cut


@dataclass(frozen=True)
class Outlined:
    """A photo with every face in it outlined."""

    pixels: Array
    outlines: list[Array]
    """(N, 2) pixels each."""
    exact: bool = True
    """False where the outlines are ellipses drawn in boxes."""


def read_rgb(path: Path, longest_side: int) -> Array:
    pixels = decode(path.read_bytes(), longest_side).pixels
    scale = min(1.0, longest_side / max(pixels.shape))
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def read_cutout(path: Path, longest_side: int) -> Cut:
    """One face on black."""
    pixels = read_rgb(path, longest_side)
    lit = (pixels.max(axis=2) > 18).astype(np.uint8)
    outline = max(cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=cv2.contourArea)
    mask = cv2.drawContours(np.zeros_like(lit), [outline], 0, 1, -1)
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


def read_outlined(index: Path, prefix: str, longest_side: int) -> list[Outlined]:
    """The photos under `prefix` in a JSON map from photo to polygon, in fractions of its size."""
    photos = []
    for name, polygon in json.loads(index.read_text()).items():
        if name.startswith(prefix):
            pixels = read_rgb(index.parent / name, longest_side)
            photos.append(Outlined(pixels, [np.array(polygon) * pixels.shape[1::-1]]))
    return photos


def read_yolo(path: Path, longest_side: int = 640) -> Outlined:
    """A photo and the YOLO boxes or polygons in the text file beside it."""
    pixels = read_rgb(path, longest_side)
    lines = path.with_suffix(".txt").read_text().splitlines()
    shapes = [np.array(line.split()[1:], float).reshape(-1, 2) for line in lines if line.strip()]
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.c_[np.cos(turn), np.sin(turn)] / 2
    outlines = [shape[0] + circle * shape[1] if len(shape) == 2 else shape for shape in shapes]
    exact = all(len(shape) > 2 for shape in shapes)
    return Outlined(pixels, [outline * pixels.shape[1::-1] for outline in outlines], exact)


def rasterise(outlines: list[Array], shape: tuple[int, ...]) -> Array:
    """(H, W) int32 with outline `i` filled with `i + 1`. Coordinates count from the pixels' corners."""
    labels = np.zeros(shape[:2], np.int32)
    for number, outline in enumerate(outlines, 1):
        cv2.fillPoly(labels, [np.round((outline - 0.5) * 16).astype(np.int32)], number, shift=4)
    return labels
