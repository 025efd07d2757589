"""Routes that give pictures."""

from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import JSONResponse

from endgrain.api.guard import Servers, guarded
from endgrain.api.parameters import Id
from endgrain.custody.answers import answer_of
from endgrain.custody.pictures import face_picture, link_picture, original_of, photo_picture
from endgrain.custody.settling import reading
from endgrain.custody.words import Right
from endgrain.imaging.decode import CHECK_SIDE, decode, open_image

router = guarded(Right.READ, tags=["Pictures"], default_response_class=Response)

Side = Annotated[int, Query(ge=32, le=2048, description="The longest side, in pixels")]
AnswerSide = Annotated[int, Query(ge=320, le=4096, description="The photo's longest side, in pixels")]


@router.get("/photos/{photo}/original")
def original(backend: Servers, photo: Id) -> Response:
    """The very bytes that were received."""
    with backend.database.snapshot() as connection:
        data = original_of(connection, backend.store, photo)
    saved_as = f'attachment; filename="photo-{photo}.{str(open_image(data).format).lower()}"'
    return Response(data, media_type="application/octet-stream", headers={"Content-Disposition": saved_as})


@router.get("/photos/{photo}/picture")
def outlined_photo(backend: Servers, photo: Id, side: Side = 1024) -> Response:
    """A JPEG of the upright photo with its faces outlined."""
    with backend.database.snapshot() as connection:
        return _jpeg(photo_picture(connection, backend.store, photo, side))


@router.get("/photos/{photo}/answer")
def answer(backend: Servers, photo: Id, side: AnswerSide = 2048) -> Response:
    """A JPEG with every face numbered and marked by its outcome, over the sentence and a legend."""
    with reading(backend.database) as connection:  # never cached, since a later photo changes it
        return Response(answer_of(connection, backend.store, photo, side), media_type="image/jpeg")


@router.get("/photos/{photo}/size", response_class=JSONResponse)
def size(backend: Servers, photo: Id) -> dict[str, int]:
    """The upright photo's `width` and `height`, which polygons and points are counted in."""
    with backend.database.snapshot() as connection:
        width, height = decode(original_of(connection, backend.store, photo), CHECK_SIDE).size
    return {"width": width, "height": height}


@router.get("/faces/{face}/picture")
def squared_face(backend: Servers, face: Id, side: Side = 512) -> Response:
    """A JPEG of one face, squared up."""
    with backend.database.snapshot() as connection:
        return _jpeg(face_picture(connection, backend.store, face, side))


@router.get("/faces/{face}/overlays/{other}")
def overlay(backend: Servers, face: Id, other: Id) -> Response:
    """A JPEG of two compared faces lined up, with a dot wherever they agree."""
    with backend.database.snapshot() as connection:
        return _jpeg(link_picture(connection, backend.store, face, other))


def _jpeg(data: bytes) -> Response:
    return Response(
        data, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=300", "Vary": "Cookie"}
    )
