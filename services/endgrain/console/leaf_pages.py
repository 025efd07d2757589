"""Pages about leaves: their answers, and teaching species."""

from functools import partial
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from endgrain.api import leaves
from endgrain.api.bodies import with_contents
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LARGEST_UPLOAD, AfterId, Id
from endgrain.api.photos import receipts
from endgrain.api.turns import UPLOADING
from endgrain.basics.text import folded
from endgrain.console.photo_pages import received
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _
from endgrain.custody.common.words import Name, Right
from endgrain.custody.linking.settling import writing
from endgrain.leaf_intake import lessons
from endgrain.leaf_intake.photos import activate_stored, stored_models
from endgrain.leaves.recipe import MIN_PHOTOS, MIN_WITH_OTHERS
from endgrain.queues.leaf_models import active_model_or_none, species_of

readers, managers = guarded(Right.READ), guarded(Right.MANAGE)
senders, teachers = guarded(Right.DECLARE, stores=True), guarded(Right.MANAGE, stores=True)

CARDS = 24
TEACHING = "/leaves/teaching"
Text = Annotated[Name, Form()]


@readers.get("/leaves")
def leaf_list(request: Request, backend: Servers, after: AfterId = None) -> Response:
    with backend.database.snapshot() as connection:
        model = active_model_or_none(connection)
    return page(request, "leaves", found=leaves.leaves(backend, after, CARDS), model=model)


@senders.post("/leaves", max_body_size=LARGEST_UPLOAD, dependencies=[UPLOADING])
def upload_leaves(
    request: Request,
    backend: Servers,
    caller: Caller,
    files: list[UploadFile],
    site: leaves.Attachment = None,
    log: leaves.Attachment = None,
) -> Response:
    return go_to(request, "/leaves", *received(leaves.upload_leaves(backend, caller, files, site, log)))


@managers.get(TEACHING)
def teaching(request: Request, backend: Servers) -> Response:
    with backend.database.snapshot() as connection:
        taught, training = lessons.taught_species(connection), lessons.latest_training(connection)
        model, models = active_model_or_none(connection), stored_models(connection)
    known = species_of(model)
    trained = {folded(each["species"]) for each in (training and training.report) or ()}
    is_offered = trained and training and not (model and model.version == training.version)
    lacking = [each.species for each in taught if is_offered and folded(each.species) not in trained]
    state = {"model": model, "models": models, "known": known, "lacking": lacking}
    least = {"least": MIN_PHOTOS, "least_otherwise": MIN_WITH_OTHERS}
    return page(request, "leaf_teaching", taught=taught, training=training, **state, **least)


@managers.get("/leaves/lessons")
def lesson_page(request: Request, backend: Servers, name: Name, after: AfterId = None) -> Response:
    with backend.database.snapshot() as connection:
        found = lessons.list_lessons(connection, name, after, CARDS)
    return page(request, "leaf_lessons", species=name, found=found)


@teachers.post("/leaves/lessons", max_body_size=LARGEST_UPLOAD, dependencies=[UPLOADING])
def add_lessons(
    request: Request, backend: Servers, caller: Caller, files: list[UploadFile], species: Text
) -> Response:
    take = partial(lessons.receive_lesson, backend, species=species, who=caller.name)
    stored = receipts(backend, [with_contents(backend, file, take) for file in files])
    return go_to(request, TEACHING, *received(stored))


@managers.post("/leaves/{photo}/species")
def correct(
    request: Request,
    backend: Servers,
    caller: Caller,
    photo: Id,
    back: Annotated[str, Form()] = "/leaves",
    species: leaves.Attachment = None,
) -> Response:
    with writing(backend.database, caller.name) as connection:
        lessons.teach(connection, photo, species, caller.name)
    said = (
        _("The photo joins the next training.") if species else _("The next training leaves the photo out.")
    )
    return go_to(request, back, said)


@managers.post("/leaves/species/rename")
def rename(request: Request, backend: Servers, caller: Caller, name: Text, new_name: Text) -> Response:
    with writing(backend.database, caller.name) as connection:
        lessons.rename_species(connection, name, new_name)
    return go_to(
        request, TEACHING, _("The species is renamed. Train and activate a model to use the new name.")
    )


@managers.post("/leaves/trainings")
def train(
    request: Request, backend: Servers, caller: Caller, keep_active: Annotated[bool, Form()] = False
) -> Response:
    lessons.ask_for_training(backend, caller.name, keep_active)
    return go_to(request, TEACHING)


@managers.post("/leaves/active")
def activate(request: Request, backend: Servers, version: Text) -> Response:
    activate_stored(backend, version)
    return go_to(request, TEACHING, _("The model is active."))
