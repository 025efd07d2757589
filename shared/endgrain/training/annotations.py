"""Reads where the faces are in photos: COCO, YOLO, or one polygon a photo in `outlines.json`."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.errors import EndgrainError
from endgrain.imaging.decode import is_photo_name
from endgrain.training.sources import Outlined, read_rgb

OUTLINES = "outlines.json"
TURN = np.linspace(0, 2 * np.pi, 24, endpoint=False)
CIRCLE = np.c_[np.cos(TURN), np.sin(TURN)] / 2


@dataclass(frozen=True, eq=False)
class Annotation:
    path: Path
    outlines: list[Array]
    """(N, 2) each, in fractions of the upright photo's size, largest first."""
    exact: bool = True
    """False where some are ellipses drawn in boxes."""

    @property
    def largest_share(self) -> float:
        return _area(self.outlines[0])

    def read(self, longest_side: int) -> Outlined:
        pixels = read_rgb(self.path, longest_side)
        return Outlined(pixels, [outline * pixels.shape[1::-1] for outline in self.outlines], self.exact)


class Shape(NamedTuple):
    label: str
    points: Array
    """A polygon, or two rows: the centre and the size of a box."""


Shapes = Iterator[tuple[Path, list[Shape]]]


def read_annotations(folder: Path, files: Sequence[Path], label: str | None = None) -> list[Annotation]:
    """The labelled photos among `files`, which lie under `folder`. `label` picks one of several classes."""
    photos = [path for path in files if is_photo_name(path)]
    shapes = dict(_yolo(photos)) | dict(_outlines(folder, photos))
    for path in files:
        if path.suffix.lower() == ".json" and path.name != OUTLINES:
            shapes |= _coco(path, photos)
    labels = sorted({shape.label for own in shapes.values() for shape in own})
    if not labels:
        raise EndgrainError(f"{folder} has no photo with COCO or YOLO labels.")
    if (label is None and len(labels) > 1) or label not in (None, *labels):
        raise EndgrainError(f"{folder} has the classes {', '.join(labels)}. Name the faces' with --label.")
    return [
        _annotation(path, [shape.points for shape in own if label in (None, shape.label)])
        for path, own in sorted(shapes.items())
    ]


def _annotation(path: Path, shapes: list[Array]) -> Annotation:
    if not all(map(_is_shape, shapes)):
        raise EndgrainError(f"A label of {path} lacks a number, or lies far outside the photo.")
    outlines = [shape[0] + CIRCLE * shape[1] if len(shape) == 2 else shape for shape in shapes]
    ranked = sorted((outline for outline in outlines if _area(outline)), key=_area, reverse=True)
    return Annotation(path, ranked, all(len(shape) > 2 for shape in shapes))


def _is_shape(points: Array) -> bool:
    """A face may reach past the frame, but not by half the photo."""
    return len(points) > 1 and bool((np.abs(points - 0.5) < 1).all())


def _area(outline: Array) -> float:
    return cv2.contourArea(outline.astype(np.float32))


def _yolo(photos: Sequence[Path]) -> Shapes:
    """The text file lies beside its photo, or in the same place under `labels` in place of `images`."""
    for photo in photos:
        elsewhere = Path("/labels/".join(f"/{photo.absolute()}".rsplit("/images/", 1))[1:])
        for path in (place.with_suffix(".txt") for place in (photo, elsewhere)):
            if path.is_file():
                lines = enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1)
                yield photo, [_yolo_shape(line, f"{path}, line {n}") for n, line in lines if line.strip()]
                break


def _yolo_shape(line: str, where: str) -> Shape:
    label, *numbers = line.split()
    try:
        points = np.array(numbers, float).reshape(-1, 2)
    except ValueError:
        points = np.zeros((0, 2))
    if not _is_shape(points):
        raise EndgrainError(
            f"{where}: expected a class, then a box or a polygon in fractions, with spaces between them."
        )
    return Shape(label, points)


def _outlines(folder: Path, photos: Sequence[Path]) -> Shapes:
    given = {photo.resolve(): photo for photo in photos}
    for index in (place / OUTLINES for place in (folder, folder.resolve().parent)):
        try:
            for name, polygon in _json(index).items() if index.is_file() else ():
                if photo := given.get((index.parent / name).resolve()):
                    yield photo, [Shape("0", np.array(polygon, float).reshape(-1, 2))]
        except (AttributeError, TypeError, ValueError):
            raise EndgrainError(f"{index} must map each photo's path to a list of points.") from None


def _coco(path: Path, photos: Sequence[Path]) -> Shapes:
    data = _json(path)
    if not isinstance(data, dict) or "annotations" not in data:
        return
    named = defaultdict(list)
    for photo in photos:
        named[photo.name].append(photo)
    try:
        labels = {each["id"]: str(each["name"]) for each in data["categories"]}
        by_image = defaultdict(list)
        for each in data["annotations"]:
            by_image[each["image_id"]].append(Shape(labels[each["category_id"]], _coco_points(each, path)))
        for image in data["images"]:
            size, name = (
                np.array([image["width"], image["height"]], float),
                PureWindowsPath(image["file_name"]),
            )
            beside = path.parent / name.as_posix()
            choices = [beside] if beside in named[name.name] else named[name.name]
            if len(choices) != 1:
                raise EndgrainError(f"{path}: {len(choices) or 'no'} photos are named {name.name!r}.")
            yield choices[0], [Shape(label, points / size) for label, points in by_image[image["id"]]]
    except (KeyError, TypeError, ValueError) as error:
        raise EndgrainError(f"{path} is not valid COCO: {error!r}") from None


def _coco_points(annotation: dict[str, Any], path: Path) -> Array:
    polygons = annotation.get("segmentation")
    if isinstance(polygons, dict):
        raise EndgrainError(f"{path} has run-length masks. Export them as polygons.")
    if polygons := [polygon for polygon in polygons or () if len(polygon) >= 6]:
        return max((np.array(polygon, float).reshape(-1, 2) for polygon in polygons), key=_area)
    corner, size = np.array(annotation["bbox"], float).reshape(2, 2)
    return np.array([corner + size / 2, size])


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise EndgrainError(f"{path} is not JSON: {error}") from None
