"""Routes that correct photos and records, and that say which delivery is being unloaded."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import Id
from endgrain.api.turns import DRAWING, within_memory
from endgrain.custody.answers.costly import store_only_faces
from endgrain.custody.answers.papers import delivery_named
from endgrain.custody.common.records import Record
from endgrain.custody.common.words import Name, NameKind, Note, RecordKind, Right
from endgrain.custody.corrections import amending, erasing, unloading
from endgrain.custody.corrections.amending import Amendment, Corrected
from endgrain.custody.corrections.unloading import Unloading, Window
from endgrain.custody.linking.settling import reading, writing
from endgrain.custody.registry import renaming
from endgrain.custody.registry.renaming import Renamed

readers, keepers, receivers, managers = (
    guarded(right, tags=["Corrections"]) for right in (Right.READ, Right.DECLARE, Right.RECEIVE, Right.MANAGE)
)

FULL_SIZE = 65_535


class Correction(Record):
    why: Note
    whole_upload: bool = Field(False, description="It is also for every photo that was sent with this one")


class Amended(Amendment, Correction):
    pass


class Erasure(Correction):
    keep_faces: bool = Field(False, description="Only what lies around the log ends is erased")


class Removal(Record):
    name: Name
    why: Note


class Renaming(Removal):
    to: Name


@keepers.patch("/photos/{photo}")
def amend_photo(backend: Servers, caller: Caller, photo: Id, given: Amended) -> Corrected:
    """Replace some of a photo's claims. Its links and flags follow."""
    return amending.amend(backend, [photo], given, caller.name, given.why, given.whole_upload)


@keepers.post("/photos/{photo}/withdraw")
def withdraw_photo(backend: Servers, caller: Caller, photo: Id, given: Correction) -> Corrected:
    """The photo stops counting, until it is restored."""
    return amending.withdraw(backend, [photo], caller.name, given.why, given.whole_upload)


@keepers.post("/photos/{photo}/restore")
def restore_photo(backend: Servers, caller: Caller, photo: Id, given: Correction) -> Corrected:
    """A withdrawn photo counts again."""
    return amending.withdraw(backend, [photo], caller.name, given.why, given.whole_upload, undo=True)


@managers.post("/photos/{photo}/erase", dependencies=[DRAWING])
def erase_photo(backend: Servers, caller: Caller, photo: Id, given: Erasure) -> Corrected:
    """Delete its pixels for good, and those of every photo with the same bytes."""

    def masker(photo_id: int) -> str:
        return within_memory(backend, FULL_SIZE, store_only_faces, photo_id).decode()

    chosen = masker if given.keep_faces else None
    return Corrected(
        photos=erasing.erase(backend, [photo], caller.name, given.why, chosen, given.whole_upload)
    )


@keepers.post("/{kind}/rename")
def rename(backend: Servers, caller: Caller, kind: RecordKind, given: Renaming) -> Renamed:
    """Give a site or a delivery another name."""
    with writing(backend.database, caller.name, given.why) as connection:
        return renaming.rename(connection, NameKind(kind), given.name, given.to)


@keepers.post("/{kind}/merge")
def merge(backend: Servers, caller: Caller, kind: RecordKind, given: Renaming) -> Renamed:
    """Make a site or a delivery part of another."""
    with writing(backend.database, caller.name, given.why) as connection:
        return renaming.merge(connection, NameKind(kind), given.name, given.to)


@keepers.post("/{kind}/delete", status_code=204)
def remove(backend: Servers, caller: Caller, kind: RecordKind, given: Removal) -> None:
    """Delete a site or a delivery that nothing names."""
    with writing(backend.database, caller.name, given.why) as connection:
        renaming.remove(connection, NameKind(kind), given.name)


@receivers.post("/delivery/accept")
def accept_proposed(backend: Servers, caller: Caller, given: Removal) -> Corrected:
    """Give a delivery the photos that have none and show logs which it declares."""
    return Corrected(photos=unloading.accept_proposed(backend, given.name, caller.name, given.why))


@readers.get("/unloadings")
def unloadings(backend: Servers, delivery: Name | None = None) -> list[Unloading]:
    """The latest times at which deliveries were unloaded."""
    with reading(backend.database) as connection:
        return unloading.list_unloadings(connection, delivery and delivery_named(connection, delivery).name)


@receivers.post("/unloadings", status_code=201)
def unload(backend: Servers, caller: Caller, window: Window) -> Unloading:
    """Line cameras' frames belong to this delivery from now on, or between two times."""
    with writing(backend.database, caller.name) as connection:
        return unloading.unload(connection, window)


@receivers.post("/unloadings/stop", status_code=204)
def stop_unloading(backend: Servers, caller: Caller, camera: Annotated[Name | None, Query()] = None) -> None:
    """Frames from now on belong to no delivery."""
    with writing(backend.database, caller.name) as connection:
        unloading.stop_unloading(connection, camera)


@receivers.delete("/unloadings/{number}", status_code=204)
def cancel_unloading(backend: Servers, caller: Caller, number: Id) -> None:
    """Take an unloading back, and with it the delivery that it gave its frames."""
    with writing(backend.database, caller.name) as connection:
        unloading.cancel_unloading(connection, number)
