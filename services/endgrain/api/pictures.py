"""Routes that give pictures."""

from typing import Annotated

from fastapi import Query, Response

from endgrain.api.guard import Servers, guarded
from endgrain.api.parameters import Id
from endgrain.custody.pictures import face_picture, link_picture, original_of, photo_picture
from endgrain.custody.words import Right
from endgrain.imaging.decode import open_image

router = guarded(Right.READ, tags=["Pictures"], default_response_class=Response)

Side = Annotated[int, Query(ge=32, le=2048, description="The longest side, in pixels")]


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
