"""Erasing a photo's pixels for good, or all of them but its faces. Its links and its history stay."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.erased import list_for_removal, store_masked
from endgrain.custody.common.problems import Conflict
from endgrain.custody.corrections.amending import chosen_photos
from endgrain.custody.corrections.claims import RETIRED, WHY, search_spares_anew
from endgrain.custody.corrections.removing import NOT_YET_REMOVED, remove_erased
from endgrain.custody.corrections.same_bytes import locked_with_bytes
from endgrain.custody.history.entries import act_as
from endgrain.custody.linking.settling import settle
from endgrain.db.custody_tables import former_patches
from endgrain.db.database import among
from endgrain.db.locks import Lock, hold
from endgrain.db.shared_settings import template_version
from endgrain.db.tables import faces, jobs, photos, templates
from endgrain.imaging.masking import only_face
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, key_of

Masker = Callable[[int], str]
"""Stores a photo's original with only its faces left, by `store_masked`, and gives that object's hash."""


class Masked(NamedTuple):
    """The hashes of what is left of a file."""

    original: str
    patches: Mapping[str, str]
    """By the patch that each replaces."""


def erase(
    backend: Backend,
    photo_ids: Collection[int],
    who: str,
    why: str,
    masker: Masker | None,
    whole_upload: bool = False,
) -> list[int]:
    """Without a `masker` nothing is left. Every photo with the same bytes goes too, and all are returned."""
    erased = set(photo_ids)
    try:
        with backend.database.transaction() as connection:
            hold(connection, Lock.ERASING)  # nothing removes the masked copies until this ends
            files = {
                str(photo.erased_sha256 or photo.sha256): photo.duplicate_of or photo.id
                for photo in chosen_photos(connection, photo_ids, whole_upload)
                if photo.sha256 and not (masker and photo.erased_sha256)
            }
            for sha256 in files:
                _refuse_unfinished(connection, photos.c.sha256 == sha256)
            masked = {
                sha256: masker and Masked(masker(photo_id), _mask_patches(backend, connection, sha256))
                for sha256, photo_id in files.items()
            }
            act_as(connection, who, why)
            hold(connection, Lock.GROUPING)  # only now, so that the line does not wait for the masking
            for sha256 in sorted(masked):
                erased.update(_erase_file(connection, sha256, masked[sha256]))
            messages = list(search_spares_anew(connection, sorted(erased)))
    except Exception:
        with suppress(EndgrainError):  # the ingest service tries again
            remove_erased(backend, NOT_YET_REMOVED)
        raise
    for message in messages:
        backend.broker.send(message)
    remove_erased(backend, NOT_YET_REMOVED)
    settle(backend.database)
    return sorted(erased)


def _refuse_unfinished(connection: Connection, which: ColumnElement[bool]) -> None:
    """A worker that has the original in hand would store its patches afterwards."""
    if unfinished := connection.execute(select(photos.c.name).join(jobs).where(which)).first():
        raise Conflict(f"{unfinished.name} is still being read. Erase it when that is done.")


def _mask_patches(backend: Backend, connection: Connection, sha256: str) -> dict[str, str]:
    found = select(faces.c.patch_sha256).join(photos).where(photos.c.sha256 == sha256)
    found = found.where(faces.c.patch_sha256.is_not(None), faces.c.number.is_not(None))
    return {
        patch: store_masked(backend, Shelf.PATCHES, only_face(backend.store.get(Shelf.PATCHES, patch)))
        for patch in set(connection.scalars(found))
    }


def _erase_file(connection: Connection, sha256: str, left: Masked | None) -> list[int]:
    """Returns the ids of the file's photos."""
    alike = locked_with_bytes(connection, sha256)
    ids = [photo["id"] for photo in alike]
    these = among(photos.c.id, ids)
    # A new job's foreign key waits for this lock, so none begins between the check and the commit.
    connection.execute(select(photos.c.id).where(these).with_for_update())
    _refuse_unfinished(connection, these)
    own = connection.execute(select(faces).where(among(faces.c.photo_id, ids))).all()
    for face in own:
        patch = None
        if left and face.patch_sha256 and face.number is not None:
            patch = left.patches.get(face.patch_sha256)
            if patch is None:
                raise Conflict(f"{alike[0]['name']} has just been read again. Erase it once more.")
        connection.execute(update(faces).where(faces.c.id == face.id).values(patch_sha256=patch))
    retired = [face.id for face in own if not left or face.number is None]
    connection.execute(update(templates).where(among(templates.c.face_id, retired)).values(RETIRED))
    _blank_surroundings(connection, {face.id for face in own} - set(retired))
    former = (
        delete(former_patches).where(among(former_patches.c.photo_id, ids)).returning(former_patches.c.sha256)
    )
    list_for_removal(
        connection,
        [
            *(key_of(Shelf.PATCHES, each) for each in connection.scalars(former)),
            *(key_of(Shelf.ORIGINALS, photo["sha256"]) for photo in alike if photo["sha256"]),
        ],
    )
    never_again = {} if left else {"version": None}  # no newer model can read it
    values = {"sha256": left and left.original, "erased_sha256": sha256, "correction": WHY, **never_again}
    connection.execute(update(photos).where(these).values(values))
    return ids


def _blank_surroundings(connection: Connection, face_ids: Collection[int]) -> None:
    """A template keeps the fine detail around its face. One that is out of service is not needed at all."""
    from endgrain.paper.distances import VALUE, WIDTH
    from endgrain.vision.template import Template

    own = among(templates.c.face_id, face_ids)
    connection.execute(
        update(templates).where(own, templates.c.version != template_version()).values(RETIRED)
    )
    for row in connection.execute(
        select(templates).where(own, func.octet_length(templates.c.data) > WIDTH * VALUE.itemsize)
    ).all():
        # A bare embedding, from an embedder of 0.1.0, holds no surroundings.
        blanked = Template.from_bytes(bytes(row.data)).without_surroundings().to_bytes()
        this = (templates.c.face_id == row.face_id) & (templates.c.version == row.version)
        connection.execute(update(templates).where(this).values(data=blanked))
