"""A photo's claims as they are stored, and changing them. The history keeps each earlier state."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select, update

from endgrain.basics.domain import HOST, Stage
from endgrain.custody.common.naming import Names
from endgrain.custody.common.words import NameKind
from endgrain.custody.corrections.same_bytes import hold_bytes, locked_with_bytes, restand
from endgrain.custody.corrections.unused import forget_unused
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.custody.linking.findings import COUNTS
from endgrain.db.database import among
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import faces, photos, templates
from endgrain.queues import jobs
from endgrain.queues.steps import Lane, urgency_of

Values = dict[str, Any]

WHY = func.nullif(func.current_setting("endgrain.why", True), "")
RETIRED = {"face_id": None, "data": b"", "embedding": None}
"""A template that keeps only its place in the gallery."""


def stored_names(
    names: Names,
    stage: Stage,
    typed: Mapping[str, str | None],
    may_ask: bool = True,
    taken_at: datetime | None = None,
) -> Values:
    """A tag is its site's owner's in the forest, and afterwards its delivery's.

    Unless it `may_ask`, a delivery that could be either of two suppliers' is filed as the receiver's own.
    """

    def stored(kind: NameKind, owner: str | None = None) -> str | None:
        return (name := typed[kind]) and names.stored(kind, names.intended(name, owner))

    site = (name := typed[NameKind.SITE]) and names.stored(NameKind.SITE, _site_meant(names, stage, name))
    load = typed[NameKind.DELIVERY]
    renamed = names.renamed_after(load, taken_at) if load and taken_at else None
    if stage is Stage.FOREST:
        owner = site and names.owners.of(site)
        delivery = renamed or stored(NameKind.DELIVERY, owner)
    else:
        if load and typed[NameKind.TAG]:
            names.wait_for_others()  # not later, with the delivery's name held
        delivery = renamed or (load and names.received(load, may_ask))
        owner = (named := site if stage is Stage.STUMP else delivery) and names.owners.of(named)
    return {"site": site, "delivery": delivery, "tag": stored(NameKind.TAG, owner)}


def _site_meant(names: Names, stage: Stage, typed: str) -> str:
    """A buyer may photograph at its sellers' sites. A stump is as a rule at one of those."""
    if stage is Stage.STUMP and names.me == HOST:
        typed = names.known(NameKind.SITE, typed)
    key = names.referred(NameKind.SITE, typed) if stage.is_at_origin else names.intended(typed)
    return names.followed(NameKind.SITE, key)


def names_as_typed(names: Names, photo: PhotoRow) -> dict[str, str | None]:
    """Without the owner that its site or delivery gave them, since that may be about to change."""
    is_forest = photo.stage == Stage.FOREST
    owner = names.owners.of((photo.site if Stage(photo.stage).is_at_origin else photo.delivery) or "")

    def typed(key: str | None, owner: str) -> str | None:
        return names.owners.own_name(key) if key and names.owners.of(key) == owner else key

    return {
        "site": photo.site,
        "delivery": typed(photo.delivery, owner if is_forest else names.me),
        "tag": typed(photo.tag, owner),
    }


def would_change(photo: PhotoRow, values: Values) -> bool:
    return any(getattr(photo, name) != value for name, value in values.items())


def change_photos(
    connection: Connection, changes: Sequence[tuple[PhotoRow, Values]], by: str | None = None
) -> list[Lane]:
    """Takes photos with their new values. Returns the jobs to send, which the sweep does otherwise.

    `by` is the organisation that answers for the change, if it alters what the photos say.
    """
    changes = [(old, new) for old, new in changes if would_change(old, new)]
    noted = {"correction": WHY} | ({"corrected_at": func.now(), "corrected_by": by} if by else {})
    if not changes:
        return []
    act_as_endgrain(connection)
    hashes = sorted({sha256 for old, _ in changes if (sha256 := old.erased_sha256 or old.sha256)})
    for sha256 in hashes:  # before their rows, as intake does
        hold_bytes(connection, sha256)
    for old, new in changes:
        connection.execute(update(photos).where(photos.c.id == old.id).values(noted | new))
    changed = [old.id for old, _ in changes]
    messages = [
        each for sha256 in hashes for each in restand(connection, locked_with_bytes(connection, sha256))
    ]
    messages += search_spares_anew(connection, changed)
    for kind in NameKind:
        forget_unused(connection, kind, {name for old, _ in changes if (name := getattr(old, kind))})
    return messages


def move_to_delivery(
    connection: Connection, moved: Sequence[tuple[PhotoRow, str | None]], **more: object
) -> None:
    """Takes photos from after the forest, each with its stored new delivery."""
    changes = []
    for photo, delivery in moved:
        names = Names(connection, photo.organisation)
        tag = names_as_typed(names, photo)["tag"]
        tag = tag and names.stored(NameKind.TAG, names.intended(tag, delivery and names.owners.of(delivery)))
        changes.append((photo, {"delivery": delivery, "tag": tag, **more}))
    change_photos(connection, changes)


def search_spares_anew(connection: Connection, photo_ids: Sequence[int]) -> Iterator[Lane]:
    """A spare view was never searched. One that no longer says what its leader says must be."""
    leader, its_photo = faces.alias("leader"), photos.alias("its_photo")
    is_apart = (photos.c.stage != its_photo.c.stage) | photos.c.site.is_distinct_from(its_photo.c.site)
    is_repeat = its_photo.c.duplicate_of.is_not(None) | its_photo.c.suspect_of.is_not(None)
    is_gone = its_photo.c.is_withdrawn | its_photo.c.sha256.is_(None) | is_repeat
    face_ids = connection.scalars(select(faces.c.id).where(among(faces.c.photo_id, photo_ids))).all()
    rows = connection.execute(
        select(*faces.c["id", "photo_id"])
        .select_from(faces.join(photos).join(leader, leader.c.id == faces.c.spare_of))
        .join(its_photo, its_photo.c.id == leader.c.photo_id)
        .where(among(faces.c.id, face_ids) | among(faces.c.spare_of, face_ids))
        .where(COUNTS, photos.c.sha256.is_not(None), is_apart | is_gone)
    ).all()
    connection.execute(
        update(templates).where(among(templates.c.face_id, [row.id for row in rows])).values(RETIRED)
    )
    for photo_id in sorted({row.photo_id for row in rows}):
        yield jobs.retry(connection, photo_id, urgency_of(len(rows)))
