"""Search by photo. The photo is not kept, so its pictures are in the page itself."""

import base64
import io
from collections.abc import Sequence
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile
from PIL import Image

from endgrain.api import logs
from endgrain.api.guard import Servers, guarded
from endgrain.api.parameters import LARGEST_SEARCH
from endgrain.api.turns import DRAWING_BYTES, MEMORY, SEARCHING
from endgrain.basics.domain import Stage
from endgrain.console.rendering import page
from endgrain.custody.answers.lookup import FoundFace
from endgrain.custody.common.words import Right
from endgrain.imaging.cost import decoding_bytes
from endgrain.imaging.decode import decode, read_limited
from endgrain.loads.numbering import reading_order

readers = guarded(Right.READ)

SIDE, FACE_SIDE = 1024, 192


@readers.get("/find")
def find_form(request: Request) -> Response:
    return page(request, "find", faces=None, stage=None)


@readers.post("/find", max_body_size=LARGEST_SEARCH, dependencies=[SEARCHING])
def find(
    request: Request, backend: Servers, file: UploadFile, stage: Annotated[Stage | None, Form()] = None
) -> Response:
    found = logs.search_by_photo(backend, file, stage=stage)
    numbers = reading_order([face.polygon for face in found])
    file.file.seek(0)
    data = read_limited(file.file)
    needed = len(data) + decoding_bytes(data, SIDE) + DRAWING_BYTES * SIDE**2
    with MEMORY.claim(needed, backend.settings.patience_seconds):
        whole, crops = _whole(data, found, numbers), _crops(data, found)
    faces = sorted(
        zip(numbers, found, crops, strict=True), key=lambda each: (not each[1].candidates, each[0])
    )
    return page(request, "find", faces=faces, whole=whole, name=file.filename, stage=stage)


def _whole(data: bytes, found: Sequence[FoundFace], numbers: Sequence[int]) -> str:
    from endgrain.loads.picture import Mark, answer_picture

    marks = [Mark(face.polygon, str(number)) for face, number in zip(found, numbers, strict=True)]
    return _inline(answer_picture(data, marks, "", [], SIDE))


def _crops(data: bytes, found: Sequence[FoundFace]) -> list[str]:
    picture = decode(data, SIDE)
    image, crops = Image.fromarray(picture.pixels), []
    scale = image.width / picture.size[0]
    for face in found:
        xs, ys = ([round(each * scale) for each in axis] for axis in zip(*face.polygon, strict=True))
        crop = image.crop((min(xs), min(ys), max(xs) + 1, max(ys) + 1))
        crop.thumbnail((FACE_SIDE, FACE_SIDE))
        crop.save(file := io.BytesIO(), "JPEG")
        crops.append(_inline(file.getvalue()))
    return crops


def _inline(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
