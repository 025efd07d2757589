"""A photo's own page: its answer as a picture, and its sizes."""

from typing import Annotated

from fastapi import Form, Request, Response

from endgrain.api import photos, tallies
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import Id
from endgrain.api.turns import DRAWING
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _
from endgrain.custody.answers.proposals import proposals_about
from endgrain.custody.common import records
from endgrain.custody.common.words import Right, Subject
from endgrain.custody.corrections.amending import number_of
from endgrain.loads.terms import Dimensions, KnownLength

readers, managers = guarded(Right.READ), guarded(Right.MANAGE)


class SizesForm(records.Form):
    x1: float | None = None
    y1: float | None = None
    x2: float | None = None
    y2: float | None = None
    millimetres: float | None = None
    millimetres_per_pixel: float | None = None
    log_length_m: float | None = None
    taper_mm_per_m: float | None = None


@readers.get("/photos/{photo}")
def photo_page(request: Request, backend: Servers, photo: Id) -> Response:
    tally, asked = tallies.tally(backend, [photo]), photos.one_photo(backend, photo)
    [shown] = [asked] if asked.withdrawn else tally.photos
    with backend.database.snapshot() as connection:
        proposed = proposals_about(connection, {Subject.PHOTO: [asked.id]})
        number = number_of(connection, asked.id)
    return page(
        request,
        "photo",
        tally=tally,
        photo=shown,
        given=tally.dimensions.get(shown.id, Dimensions()),
        asked=asked,
        number=number,
        proposed=proposed,
    )


@managers.post("/photos/{photo}/dimensions", dependencies=[DRAWING])
def save_dimensions(
    request: Request, backend: Servers, caller: Caller, photo: Id, form: Annotated[SizesForm, Form()]
) -> Response:
    """A field that a person has emptied is cleared."""
    points = set(KnownLength.model_fields)
    known = form.model_dump(include=points, exclude_none=True)
    given = Dimensions.model_validate(form.model_dump(exclude=points) | {"known_length": known or None})
    tallies.set_dimensions(backend, caller, photo, given)
    return go_to(request, f"/photos/{photo}", _("Saved."))
