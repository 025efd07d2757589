"""The answer as a picture: each face outlined and numbered, over a sentence and a legend.

An outcome has a shape as well as a colour, so the picture reads without colour too.
"""

import io
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from endgrain.basics.text import printable
from endgrain.imaging.decode import decode
from endgrain.loads.lettering import font
from endgrain.loads.numbering import Polygon
from endgrain.loads.terms import ATTESTED, CLAIMED, Look, Outcome
from endgrain.vision.outline import Outline

SIDE = 2048
NARROWEST = 640
"""The legend needs this much room under an upright or very small photo."""
LEGEND_LINES = 2


class Style(NamedTuple):
    colour: str
    ink: str
    sides: int
    turn: int = 0
    reach: float = 1
    """A shape with few sides must be larger to hold the same number."""
    middle: str | None = None
    """The colour inside a ring."""


# Okabe and Ito's colours, for the colour-blind. Their purple is lightened, or it is the green's grey to some.
STYLES: dict[Look | None, Style] = {
    Outcome.TRACED: Style("#009e73", "white", sides=48),
    ATTESTED: Style("#009e73", "black", sides=48, reach=1.2, middle="#d9f5e8"),
    CLAIMED: Style("#003f7f", "white", sides=8, reach=1.05),
    Outcome.NEW: Style("#56b4e9", "black", sides=4, reach=1.25),
    Outcome.REVIEW: Style("#f0e442", "black", sides=4, turn=45, reach=1.35),
    Outcome.FLAGGED: Style("#d55e00", "white", sides=3, reach=1.65),
    Outcome.BY_RECORD: Style("#ecc3dc", "black", sides=5, reach=1.15),
    Outcome.RETAKE: Style("#ffffff", "black", sides=6, reach=1.1),
    None: Style("#000000", "white", sides=48),
}


class Mark(NamedTuple):
    polygon: Polygon
    text: str | None
    """None leaves the wood uncovered."""
    look: Look | None = None


class LegendLine(NamedTuple):
    """A line of the legend."""

    text: str
    look: Look | None = None


def answer_picture(
    photo: bytes, marks: Sequence[Mark], sentence: str, legend: Sequence[LegendLine], side: int = SIDE
) -> bytes:
    """A JPEG in which the photo's longest side is `side`. Without a sentence, nothing stands under it."""
    picture = decode(photo, side)
    scale = side / max(picture.size)
    width, height = (max(1, round(each * scale)) for each in picture.size)
    image = Image.fromarray(picture.pixels).resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
    _draw_marks(image, marks, scale)
    file = io.BytesIO()
    (_with_legend(image, sentence, legend) if sentence else image).save(
        file, "JPEG", quality=88, subsampling=0
    )
    return file.getvalue()


def _draw_marks(image: Image.Image, marks: Sequence[Mark], scale: float) -> None:
    pen = ImageDraw.Draw(image)
    faces = [(Outline(np.array(mark.polygon) * scale), mark) for mark in marks]
    faces = [(face, mark) for face, mark in faces if face.area > 0]
    for face, mark in faces:
        width = int(np.clip(face.diameter / 28, 1, max(2, max(image.size) / 250)))
        edge = np.r_[face.evenly_spaced(96), face.points[:1]]
        dashes = [edge[start : start + 5] for start in range(0, 96, 8)]
        for colour, spread in (("black", 2), (STYLES[mark.look].colour, 0)):
            for stroke in dashes if mark.look is Outcome.RETAKE else [edge]:
                pen.line(stroke.ravel().tolist(), colour, width + spread, joint="curve")
    for face, mark in faces:
        legible = min(0.36 * face.diameter, max(image.size) / 100)
        radius = max(8, legible, min(0.17 * face.diameter, max(image.size) / 45))
        if mark.text is not None:
            _badge(pen, tuple(face.centre), radius, mark.look, mark.text)


def _badge(
    pen: ImageDraw.ImageDraw,
    centre: tuple[float, ...],
    radius: float,
    look: Look | None,
    text: str = "",
) -> None:
    style, (x, y) = STYLES[look], centre
    pen.regular_polygon((x, y, radius * style.reach), style.sides, style.turn, style.colour, "black")
    if style.middle:
        pen.circle((x, y), 0.72 * radius * style.reach, style.middle)
    pen.text((x, y), text, style.ink, font(int(radius * (1.15 if len(text) < 3 else 0.85)), bold=True), "mm")


def _with_legend(image: Image.Image, sentence: str, legend: Sequence[LegendLine]) -> Image.Image:
    width = max(image.width, NARROWEST)
    size = max(12, width // 70)
    heading = textwrap.wrap(printable(sentence), int(width / size / 0.86))
    entries = [
        textwrap.wrap(
            printable(each.text), int(width / size / 0.66), max_lines=LEGEND_LINES, placeholder=" …"
        )
        for each in legend
    ]
    depth = size * (1.6 + 1.9 * len(heading) + sum(0.4 + 1.4 * len(lines) for lines in entries))
    sheet = Image.new("RGB", (width, image.height + int(depth)), "white")
    sheet.paste(image, ((width - image.width) // 2, 0))
    pen, y = ImageDraw.Draw(sheet), image.height + 1.6 * size
    for line in heading:
        pen.text((size, y), line, "black", font(int(1.3 * size), bold=True), "lm")
        y += 1.9 * size
    for entry, lines in zip(legend, entries, strict=True):
        if entry.look:
            _badge(pen, (1.7 * size, y), 0.55 * size, entry.look)
        for line in lines:
            pen.text((3 * size if entry.look else size, y), line, "black", font(size), "lm")
            y += 1.4 * size
        y += 0.4 * size
    return sheet
