"""Routes that give pictures."""

import json
from operator import methodcaller
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import JSONResponse
from sqlalchemy import select

from endgrain.api.downloads import download, file_name, saved_as
from endgrain.api.guard import Servers, guarded
from endgrain.api.parameters import Id
from endgrain.api.turns import DOWNLOADING, DRAWING, MEMORY, within_memory
from endgrain.custody.answers.costly import draw_answer, draw_face, draw_photo, draw_place, read_size
from endgrain.custody.answers.pictures import link_picture, original_of
from endgrain.custody.common.words import Right
from endgrain.db.tables import photos
from endgrain.imaging.decode import CHECK_SIDE, MAX_BYTES, open_image
from endgrain.servers.backend import Backend

router = guarded(Right.READ, tags=["Pictures"], default_response_class=Response)
displays = guarded(Right.READ, displays=True, tags=["Pictures"], default_response_class=Response)

Side = Annotated[int, Query(ge=32, le=2048, description="The longest side, in pixels")]
AnswerSide = Annotated[int, Query(ge=320, le=4096, description="The photo's longest side, in pixels")]


@router.get("/photos/{photo}/original", dependencies=[DOWNLOADING])
def original(backend: Servers, photo: Id) -> Response:
    """The very bytes that were received."""
    with MEMORY.claim(2 * MAX_BYTES, backend.settings.patience_seconds):
        with backend.database.snapshot() as connection:
            data = original_of(connection, backend.store, photo)
        name = _named(backend, photo, f"photo.{str(open_image(data).format).lower()}")
        answer = download(methodcaller("write", data), name, "application/octet-stream")
        answer.headers["Content-Length"] = str(len(data))
        del data  # before its memory is given back
    return answer


@router.get("/photos/{photo}/picture", dependencies=[DRAWING])
def outlined_photo(backend: Servers, photo: Id, side: Side = 1024) -> Response:
    """A JPEG of the upright photo with its faces outlined."""
    # Never cached, since it may be erased.
    return Response(within_memory(backend, side, draw_photo, photo, side), media_type="image/jpeg")


@router.get("/photos/{photo}/answer", dependencies=[DRAWING])
def answer(backend: Servers, photo: Id, side: AnswerSide = 2048) -> Response:
    """A JPEG with every face numbered and marked by its outcome, over the sentence and a legend."""
    # Never cached, since a later photo changes it.
    picture = within_memory(backend, side, draw_answer, photo, side)
    return Response(
        picture, headers=saved_as(_named(backend, photo, "answer.jpg"), "inline"), media_type="image/jpeg"
    )


@router.get("/photos/{photo}/size", response_class=JSONResponse, dependencies=[DRAWING])
def size(backend: Servers, photo: Id) -> dict[str, int]:
    """The upright photo's `width` and `height`, which polygons and points are counted in."""
    width, height = json.loads(within_memory(backend, CHECK_SIDE, read_size, photo))
    return {"width": width, "height": height}


@displays.get("/faces/{face}/picture", dependencies=[DRAWING])
def squared_face(backend: Servers, face: Id, side: Side = 512) -> Response:
    """A JPEG of one face, squared up."""
    return _jpeg(within_memory(backend, side, draw_face, face, side))


@router.get("/faces/{face}/place", dependencies=[DRAWING])
def place(backend: Servers, face: Id, side: Side = 1024) -> Response:
    """A JPEG of the upright photo with only this face marked, to find it in a pile."""
    return Response(within_memory(backend, side, draw_place, face, side), media_type="image/jpeg")


@router.get("/faces/{face}/overlays/{other}", dependencies=[DRAWING])
def overlay(backend: Servers, face: Id, other: Id) -> Response:
    """A JPEG of two compared faces lined up, with a dot wherever they agree."""
    with backend.database.snapshot() as connection:
        return _jpeg(link_picture(connection, backend.store, face, other))


def _named(backend: Backend, photo: int, usual: str) -> str:
    with backend.database.snapshot() as connection:
        row = connection.execute(select(photos).where(photos.c.id == photo)).one()
    return file_name(usual, photo, row.stage, row.tag, PurePosixPath(row.name).stem, dated=False)


def _jpeg(data: bytes) -> Response:
    return Response(
        data, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=300", "Vary": "Cookie"}
    )
