"""The forms that correct photos and records, and that say which delivery is being unloaded."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Form, Request, Response

from endgrain.api import corrections, photos
from endgrain.api.corrections import Amended, Correction, Erasure, Removal, Renaming
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import Id
from endgrain.api.turns import DRAWING
from endgrain.basics.dates import zone_named
from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.console.notices import partly_proposed, saved_or_proposed
from endgrain.console.problems import at_field
from endgrain.console.rendering import go_to, url
from endgrain.console.translation import _, ngettext
from endgrain.custody.common import records
from endgrain.custody.common.words import Name, NameKind, Note, RecordKind, Right
from endgrain.custody.corrections.amending import Corrected, number_of
from endgrain.custody.corrections.unloading import Window

keepers, receivers, managers = guarded(Right.DECLARE), guarded(Right.RECEIVE), guarded(Right.MANAGE)

Why = Annotated[Note, Form()]
Named = Annotated[Name, Form()]
Flag = Annotated[bool, Form()]


class AmendForm(records.Form):
    why: Note
    whole_upload: bool = False
    stage: Stage | None = None
    site: Name | None = None
    delivery: Name | None = None
    tag: Name | None = None
    number: Name | None = None
    own_position: bool = False
    own_time: bool = False


class Times(records.Form):
    name: Name
    camera: Name | None = None
    since: datetime | None = None
    until: datetime | None = None
    time_zone: Name = "UTC"


@keepers.post("/photos/{photo}/amend")
def amend(
    request: Request, backend: Servers, caller: Caller, photo: Id, form: Annotated[AmendForm, Form()]
) -> Response:
    """Only what the person has changed is amended, so that the others of an upload keep their own tags."""
    shown = photos.one_photo(backend, photo)
    changed = {
        name: getattr(form, name)
        for name in ("stage", *map(str, NameKind))
        if getattr(form, name) != getattr(shown, name)
    }
    with backend.database.snapshot() as connection:
        changed |= {"number": form.number} if form.number != number_of(connection, photo) else {}
    changed |= dict.fromkeys(["latitude", "longitude"] * form.own_position + ["taken_at"] * form.own_time)
    if not changed:
        raise EndgrainError(_("Nothing is changed. Change what was claimed wrongly."))
    given = Amended(why=form.why, whole_upload=form.whole_upload, **changed)
    done = corrections.amend_photo(backend, caller, photo, given)
    notice = ngettext("The photo is amended.", "%(num)d photos are amended.", len(done.photos))
    return _told(request, photo, notice, done)


@keepers.post("/photos/{photo}/withdraw")
def withdraw(
    request: Request,
    backend: Servers,
    caller: Caller,
    photo: Id,
    why: Why,
    whole_upload: Flag = False,
    undo: Flag = False,
) -> Response:
    action = corrections.restore_photo if undo else corrections.withdraw_photo
    done = action(backend, caller, photo, Correction(why=why, whole_upload=whole_upload))
    if undo:
        notice = ngettext("The photo counts again.", "%(num)d photos count again.", len(done.photos))
    else:
        notice = ngettext("The photo is withdrawn.", "%(num)d photos are withdrawn.", len(done.photos))
    return _told(request, photo, notice, done)


@managers.post("/photos/{photo}/erase", dependencies=[DRAWING])
def erase(
    request: Request, backend: Servers, caller: Caller, photo: Id, why: Why, keep_faces: Flag = False
) -> Response:
    given = Erasure(why=why, keep_faces=keep_faces)
    done = corrections.erase_photo(backend, caller, photo, given)
    notice = ngettext("The photo is erased.", "%(num)d photos are erased.", len(done.photos))
    return _told(request, photo, notice, done)


@keepers.post("/{kind}/correct")
def correct_record(
    request: Request,
    backend: Servers,
    caller: Caller,
    kind: RecordKind,
    action: Annotated[Literal["rename", "merge", "delete"], Form()],
    name: Named,
    why: Why,
    to: Annotated[Name | None, Form()] = None,
) -> Response:
    if action == "delete":
        corrections.remove(backend, caller, kind, Removal(name=name, why=why))
        return go_to(request, "/sites" if kind is RecordKind.SITE else "/deliveries", _("Deleted."))
    if to is None:
        raise at_field("to", _("Give the other name."))
    move = corrections.rename if action == "rename" else corrections.merge
    moved = move(backend, caller, kind, Renaming(name=name, to=to, why=why))
    notice = _("Renamed.") if action == "rename" else _("Merged.")
    return go_to(request, url(f"/{kind}", name=moved.name), *saved_or_proposed(notice, moved.proposed))


@receivers.post("/delivery/accept")
def accept(request: Request, backend: Servers, caller: Caller, name: Named) -> Response:
    corrections.accept_proposed(backend, caller, Removal(name=name, why="the delivery declares its logs"))
    return go_to(request, url("/delivery", name=name), _("Saved."))


@receivers.post("/delivery/unload")
def unload(request: Request, backend: Servers, caller: Caller, form: Annotated[Times, Form()]) -> Response:
    try:
        zone = zone_named(form.time_zone)
    except ValueError as error:
        raise at_field("time_zone", str(error)) from None
    since, until = (time and time.replace(tzinfo=time.tzinfo or zone) for time in (form.since, form.until))
    corrections.unload(
        backend, caller, Window(delivery=form.name, camera=form.camera, since=since, until=until)
    )
    return go_to(request, url("/delivery", name=form.name), _("Its frames are counted for this delivery."))


@receivers.post("/delivery/unload/stop")
def stop(
    request: Request,
    backend: Servers,
    caller: Caller,
    name: Named,
    camera: Annotated[Name | None, Form()] = None,
) -> Response:
    corrections.stop_unloading(backend, caller, camera)
    return go_to(request, url("/delivery", name=name), _("The unloading has ended."))


@receivers.post("/delivery/unload/{number}/cancel")
def cancel(request: Request, backend: Servers, caller: Caller, number: Id) -> Response:
    corrections.cancel_unloading(backend, caller, number)
    return go_to(request, "/deliveries", _("The unloading is taken back."))


def _told(request: Request, photo: int, notice: str, done: Corrected) -> Response:
    changed = notice % {"num": len(done.photos)} if done.photos else None
    if changed and done.proposed:  # "the photo" may not be the one that the page shows
        counted = ngettext("%(num)d photo is changed.", "%(num)d photos are changed.", len(done.photos))
        changed = counted % {"num": len(done.photos)}
    return go_to(request, f"/photos/{photo}", *partly_proposed(changed, len(done.proposed)))
