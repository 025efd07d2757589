"""Routes for piles and loads: the tally, sizes, and the marker sheet."""

from typing import Annotated

from fastapi import HTTPException, Query, Response
from pydantic import Field

from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_PAGE, Id
from endgrain.api.turns import DRAWING, within_memory
from endgrain.custody.answers.costly import measure
from endgrain.custody.answers.papers import delivery_named
from endgrain.custody.answers.tally import Tally, tally_of, tally_of_delivery
from endgrain.custody.common.paging import LARGEST_ID
from endgrain.custody.common.words import Name, Right
from endgrain.custody.linking.settling import reading
from endgrain.loads.terms import Dimensions

readers, managers = (guarded(right, tags=["Loads"]) for right in (Right.READ, Right.MANAGE))

PhotoIds = Annotated[list[Annotated[int, Field(ge=1, le=LARGEST_ID)]] | None, Query(max_length=LARGEST_PAGE)]


@readers.get("/tally")
def tally(backend: Servers, photo: PhotoIds = None, delivery: Name | None = None) -> Tally:
    """The logs of a delivery, or of some photos of one pile, counted once each, with outcomes and sizes."""
    if bool(photo) == bool(delivery):
        raise HTTPException(422, "Give either a delivery, or one or more photos.")
    with reading(backend.database) as connection:
        if delivery is None:
            return tally_of(connection, photo or [])
        return tally_of_delivery(connection, delivery_named(connection, delivery))


@managers.patch("/photos/{photo}/dimensions", dependencies=[DRAWING])
def set_dimensions(backend: Servers, caller: Caller, photo: Id, given: Dimensions) -> Tally:
    """Give a photo its scale, or its logs their length. A field left out stays, and null clears it."""
    from endgrain.loads.marker import LONGEST_SIDE

    within_memory(
        backend, LONGEST_SIDE, measure, photo, given.model_dump(mode="json", exclude_unset=True), caller.name
    )
    return tally(backend, [photo])


@readers.get("/marker", response_class=Response)
def marker() -> Response:
    """The sheet that gives a photo its scale, as a PDF to print."""
    from endgrain.loads.marker import marker_pdf

    saved_as = 'attachment; filename="endgrain-marker.pdf"'
    return Response(marker_pdf(), media_type="application/pdf", headers={"Content-Disposition": saved_as})
