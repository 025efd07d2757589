"""Which of the photos with the same bytes are duplicates, and which are suspect."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, select, update

from endgrain.basics.domain import PhotoStatus, Stage
from endgrain.db.locks import Lock, hold
from endgrain.db.tables import faces, photos
from endgrain.queues import jobs
from endgrain.queues.steps import LEAF_STAGE, Lane

Photo = Mapping[Any, Any]

_SAME_BYTES = (
    select(photos)
    .where((photos.c.sha256 == bindparam("sha256")) | (photos.c.erased_sha256 == bindparam("sha256")))
    .order_by(photos.c.id)
    .with_for_update(key_share=True)  # a worker may be changing its status
)


class Twinship(NamedTuple):
    duplicate_of: int | None
    suspect_of: int | None


def hold_bytes(connection: Connection, sha256: str) -> None:
    """Files share 1,024 locks. Postgres has no room for one each when a large site is renamed."""
    hold(connection, Lock.SAME_BYTES, int(sha256[:3], 16) >> 2)


def locked_with_bytes(connection: Connection, sha256: str) -> list[Photo]:
    """Leaves among them. `sha256` is of the file as it came."""
    hold_bytes(connection, sha256)
    return list(connection.execute(_SAME_BYTES, {"sha256": sha256}).mappings())


def standings(alike: Sequence[Photo]) -> dict[int, Twinship]:
    """The same bytes for another delivery or site, or from another organisation, are a sighting of their own.

    Of a file that was sent for two stages, only the earlier stage's photo can be linked.
    """
    counted = [each for each in alike if each["stage"] != LEAF_STAGE and not each["is_withdrawn"]]
    originals: list[Photo] = []
    repeated = {}
    for photo in counted:
        repeated[photo["id"]] = next((each["id"] for each in originals if _repeats(photo, each)), None)
        if repeated[photo["id"]] is None:
            originals.append(photo)
    first = min(originals, key=_precedence, default={})
    return {each["id"]: Twinship(each["duplicate_of"], None) for each in alike} | {
        each["id"]: Twinship(repeated[each["id"]], None if each["stage"] == first["stage"] else first["id"])
        for each in counted
    }


def restand(connection: Connection, alike: Sequence[Photo]) -> Iterator[Lane]:
    """Gives these their standings as their claims now are. The photos that must be run are queued."""
    now = standings(alike)
    moved = [each for each in alike if now[each["id"]] != (each["duplicate_of"], each["suspect_of"])]
    for photo in moved:
        this, standing = photos.c.id == photo["id"], now[photo["id"]]
        values: dict[str, object] = standing._asdict()
        if standing.duplicate_of and photo["status"] == PhotoStatus.DONE:
            values["status"] = PhotoStatus.DUPLICATE
        elif not standing.duplicate_of and photo["status"] == PhotoStatus.DUPLICATE:
            values["status"] = PhotoStatus.DONE
        connection.execute(update(photos).where(this).values(values))
    for photo in moved:
        is_searched = exists().where(faces.c.photo_id == photo["id"], faces.c.searched_version.is_not(None))
        must_be_read = photo["sha256"] and photo["duplicate_of"] and not now[photo["id"]].duplicate_of
        if must_be_read and not connection.scalar(select(is_searched)):
            yield jobs.retry(connection, photo["id"])


def _repeats(photo: Photo, first: Photo) -> bool:
    is_same_claim = all(photo[name] == first[name] for name in ("organisation", "stage", "delivery"))
    return is_same_claim and photo["site"] in (None, first["site"])


def _precedence(photo: Photo) -> tuple[object, ...]:
    """It must not depend on when the photo came."""
    return Stage(photo["stage"]).order, *(photo[name] or "" for name in ("organisation", "site", "delivery"))
