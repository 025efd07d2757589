"""The marker: a printed sheet of four ArUco squares, which gives a photo its scale."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw

from endgrain.basics.arrays import Array
from endgrain.imaging.decode import FIRST_SIDE, Picture, decode, open_image
from endgrain.loads.lettering import font
from endgrain.vision.outline import Outline, averaged

PAGE_MM = (210, 297)
SQUARE_MM = 78
CENTRES_MM = {211: (57, 62), 212: (153, 62), 213: (153, 158), 214: (57, 158)}
"""By ArUco id, from the corner of the page. Printed sheets depend on these, so they never change."""
LEAST_SQUARES = 3
"""One may be hidden. Fewer could be somebody else's squares, of another size."""
FACE_PIXELS = 240
"""The search works on faces of this width, where a square on a log of 60 cm is still 30 pixels wide."""
LONGEST_SIDE = 4000
SMALLEST_SQUARE_PIXELS = 14
_DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_250)
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * SQUARE_MM / 2


@dataclass(frozen=True)
class Marker:
    """The centres of one sheet's squares. Blur and glare move a square's corners, but not its centre."""

    pixels: Array
    """(N, 2) in the upright photo."""
    millimetres: Array
    """(N, 2) on the sheet."""


def marker_sheet(pixels_per_mm: int = 10) -> Image.Image:
    page = Image.new("L", (PAGE_MM[0] * pixels_per_mm, PAGE_MM[1] * pixels_per_mm), 255)
    for number, centre in CENTRES_MM.items():
        square = cv2.aruco.generateImageMarker(_DICTIONARY, number, SQUARE_MM * pixels_per_mm)
        left, top = ((along - SQUARE_MM // 2) * pixels_per_mm for along in centre)
        page.paste(Image.fromarray(square), (left, top))
    pen = ImageDraw.Draw(page)

    def write(text: str, y: float, size: float, bold: bool = False) -> None:
        pen.text(
            (105 * pixels_per_mm, y * pixels_per_mm), text, 0, font(int(size * pixels_per_mm), bold), "mm"
        )

    write("endgrain marker", 216, 7, bold=True)
    write("Fix it flat near the middle of the pile, level with the ends.", 227, 4.5)
    write("Print at actual size, and check that this line is 150 mm long.", 235, 4.5)
    pen.line(np.array([30, 250, 180, 250]).dot(pixels_per_mm).tolist(), 0, pixels_per_mm // 3)
    for mark in range(0, 151, 10):
        tick = np.array([30 + mark, 247 if mark % 50 else 244, 30 + mark, 250])
        pen.line(tick.dot(pixels_per_mm).tolist(), 0, pixels_per_mm // 3)
        if mark % 50 == 0:
            pen.text(
                ((30 + mark) * pixels_per_mm, 255 * pixels_per_mm),
                str(mark),
                0,
                font(4 * pixels_per_mm),
                "mm",
            )
    return page


def marker_pdf() -> bytes:
    """An A4 page, whose print also fits on US Letter."""
    file = io.BytesIO()
    page = marker_sheet(10).convert("1", dither=Image.Dither.NONE)
    page.save(file, "PDF", resolution=254, title="endgrain marker")
    return file.getvalue()


def find_markers(photo: bytes, faces: Sequence[Outline], first: Picture | None = None) -> list[Marker]:
    """Every sheet in a photo file. Its `faces` tell how closely to look; `first` is as for `find_faces`."""
    face_width = float(np.median([face.diameter for face in faces]))
    side = min(round(max(open_image(photo).size) * min(1, FACE_PIXELS / face_width)), LONGEST_SIDE)
    picture = first if first and side <= FIRST_SIDE else decode(photo, max(side, FIRST_SIDE))
    grey = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY)
    enlargement = np.array(picture.size) / grey.shape[::-1]
    if (step := min(max(grey.shape) // side, *grey.shape)) > 1:
        grey, enlargement = averaged(grey, step), enlargement * step
    options = cv2.aruco.DetectorParameters()
    options.minMarkerPerimeterRate = 4 * SMALLEST_SQUARE_PIXELS / max(grey.shape)
    options.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    corners, numbers, _ = cv2.aruco.ArucoDetector(_DICTIONARY, options).detectMarkers(grey)
    found = zip(() if numbers is None else numbers.ravel().tolist(), corners, strict=True)
    return _sheets(
        [
            (int(number), (each.reshape(4, 2) + 0.5) * enlargement)
            for number, each in found
            if number in CENTRES_MM
        ]
    )


def _sheets(squares: list[tuple[int, Array]]) -> list[Marker]:
    """Squares are of one sheet when one of them tells where the others lie."""
    markers = []
    while squares:
        number, corners = squares[0]
        to_sheet = np.linalg.lstsq(np.c_[corners, np.ones(4)], _CORNERS + CENTRES_MM[number])[0]
        strays = [
            np.linalg.norm(np.r_[_centre(each), 1] @ to_sheet - CENTRES_MM[its]) for its, each in squares
        ]
        own = {its: each for (its, each), stray in zip(squares, strays, strict=True) if stray < SQUARE_MM / 3}
        if len(own) >= LEAST_SQUARES:
            centres = np.array([_centre(each) for each in own.values()])
            markers.append(Marker(centres, np.array([CENTRES_MM[its] for its in own], float)))
        squares = [
            each for each, stray in zip(squares[1:], strays[1:], strict=True) if stray >= SQUARE_MM / 3
        ]
    return markers


def _centre(corners: Array) -> Array:
    """Where the diagonals cross, which perspective does not change."""
    points = np.c_[corners, np.ones(4)]
    crossing = np.cross(np.cross(points[0], points[2]), np.cross(points[1], points[3]))
    return np.asarray(crossing[:2] / crossing[2])
