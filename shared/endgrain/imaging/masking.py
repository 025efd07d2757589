"""Pictures with nothing left of them but some outlines' insides."""

import io
import json
from collections.abc import Iterable, Sequence

from PIL import Image, ImageDraw

from endgrain.imaging.decode import decode

Polygon = Sequence[Sequence[float]]

GROUND = (96, 96, 96)
QUALITY = 95


def only_faces(data: bytes, polygons: Iterable[Polygon]) -> bytes:
    """An upright JPEG of the photo's size, with no metadata and no thumbnail."""
    return _masked(Image.fromarray(decode(data).pixels), polygons, b"")


def only_face(patch: bytes) -> bytes:
    """A patch is square, and its corners show what lay around the face."""
    image = Image.open(io.BytesIO(patch))
    geometry = image.info["comment"]
    return _masked(image.convert("RGB"), [json.loads(geometry)["outline"]], geometry)


def _masked(image: Image.Image, polygons: Iterable[Polygon], comment: bytes) -> bytes:
    outside = Image.new("1", image.size, 1)
    for polygon in polygons:
        ImageDraw.Draw(outside).polygon([(x, y) for x, y in polygon], fill=0)
    image.paste(GROUND, mask=outside)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=QUALITY, subsampling=0, comment=comment)
    return file.getvalue()
