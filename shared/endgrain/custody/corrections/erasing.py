"""Erasing a photo's pixels for good, or all of them but its faces. Its links and its history stay."""

from collections.abc import Callable, Collection, Iterable, Sequence

from sqlalchemy import Connection, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.sql import one_of
from endgrain.custody.corrections.amending import chosen_photos
from endgrain.custody.corrections.claims import RETIRED, WHY, search_spares_anew
from endgrain.custody.corrections.same_bytes import Photo, locked_with_bytes
from endgrain.custody.linking.settling import writing
from endgrain.db.custody_tables import erased_objects, former_patches
from endgrain.db.database import among
from endgrain.db.shared_settings import template_version
from endgrain.db.tables import faces, jobs, photos, templates
from endgrain.imaging.masking import only_face
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, key_of

Masker = Callable[[int], str]
"""Stores a photo's original with only its faces left, and gives that object's hash."""


def erase(
    backend: Backend,
    photo_ids: Collection[int],
    who: str,
    why: str,
    masker: Masker | None,
    whole_upload: bool = False,
) -> list[int]:
    """Without a `masker` nothing is left. Every photo with the same bytes goes too, and all are returned."""
    with backend.database.connect() as connection:
        chosen = [photo for photo in chosen_photos(connection, photo_ids, whole_upload) if photo.sha256]
    files = {
        str(photo.erased_sha256 or photo.sha256): photo
        for photo in chosen
        if not (masker and photo.erased_sha256)
    }
    masked = {sha256: masker and masker(photo.duplicate_of or photo.id) for sha256, photo in files.items()}
    erased = set(photo_ids)
    with writing(backend.database, who, why) as connection:
        for sha256 in sorted(masked):
            alike = locked_with_bytes(connection, sha256)
            _erase_file(backend, connection, alike, sha256, masked[sha256])
            erased.update(photo["id"] for photo in alike)
        messages = list(search_spares_anew(connection, sorted(erased)))
    for message in messages:
        backend.broker.send(message)
    remove_erased(backend)
    return sorted(erased)


def list_for_removal(connection: Connection, keys: Iterable[str]) -> None:
    if rows := [{"key": key, "is_removed": False} for key in sorted(set(keys))]:
        listing = insert(erased_objects).on_conflict_do_update(
            index_elements=["key"], set_={"is_removed": False}
        )
        connection.execute(listing, rows)


def remove_erased(backend: Backend) -> None:
    """After the commit. The ingest service runs it too, so a crash or an outage leaves nothing behind."""
    with backend.database.transaction() as connection:
        waiting = select(erased_objects.c.key).where(~erased_objects.c.is_removed).with_for_update()
        if keys := connection.scalars(waiting).all():
            for key in set(keys) - _in_use(connection, keys):
                backend.store.remove(key)
            connection.execute(
                update(erased_objects).where(one_of(erased_objects.c.key, keys)).values(is_removed=True)
            )


def _in_use(connection: Connection, keys: Collection[str]) -> set[str]:
    """Files that differ only in their metadata share their patches, and what is left of them."""
    hashes = [key.rpartition("/")[2] for key in keys]
    return {
        key_of(shelf, sha256)
        for shelf, column in ((Shelf.PATCHES, faces.c.patch_sha256), (Shelf.ORIGINALS, photos.c.sha256))
        for sha256 in connection.scalars(select(column).where(one_of(column, hashes)))
    }


def _erase_file(
    backend: Backend, connection: Connection, alike: Sequence[Photo], sha256: str, left: str | None
) -> None:
    ids = [photo["id"] for photo in alike]
    if connection.scalar(select(exists().where(among(jobs.c.photo_id, ids)))):
        raise Conflict(f"{alike[0]['name']} is still being read. Erase it when it has its result.")
    own = connection.execute(select(faces).where(among(faces.c.photo_id, ids))).all()
    kept = set()
    for face in own:
        patch = None
        if left and face.patch_sha256 and face.number is not None:
            patch = backend.store.put(
                Shelf.PATCHES, only_face(backend.store.get(Shelf.PATCHES, face.patch_sha256))
            )
            kept.add(patch)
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
            *(key_of(Shelf.PATCHES, each) for each in set(connection.scalars(former)) - kept),
            *(key_of(Shelf.ORIGINALS, photo["sha256"]) for photo in alike if photo["sha256"]),
        ],
    )
    never_again = {} if left else {"version": None}  # no newer model can read it
    values = {"sha256": left, "erased_sha256": sha256, "correction": WHY, **never_again}
    connection.execute(update(photos).where(among(photos.c.id, ids)).values(values))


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
