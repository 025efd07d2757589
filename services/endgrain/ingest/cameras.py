"""The cameras as Postgres knows them, and frames that they upload."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from sqlalchemy import Connection, case, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import storable
from endgrain.custody.common.problems import Conflict
from endgrain.db.camera_tables import camera_owner, camera_regions
from endgrain.db.tables import cameras
from endgrain.ingest.camera_file import Profile
from endgrain.ingest.intake import receive
from endgrain.servers.backend import Backend


class UnknownCamera(EndgrainError):
    pass


def register_cameras(connection: Connection, profiles: Mapping[str, Profile]) -> None:
    """Make these the only cameras. One that comes back has the region that its owner last marked."""
    connection.execute(delete(cameras).where(cameras.c.name.not_in(profiles)))
    for name, profile in profiles.items():
        values = {
            "profile": profile.model_dump(mode="json", include=set(Profile.model_fields)),
            "problem": None,
        }
        marked = select(camera_regions.c.region).filter_by(name=name, organisation=profile.organisation)
        adding = insert(cameras).values(name=name, region=marked.scalar_subquery(), **values)
        region = case((camera_owner == profile.organisation, cameras.c.region), else_=adding.excluded.region)
        connection.execute(
            adding.on_conflict_do_update(index_elements=["name"], set_={**values, "region": region})
        )


def note_state(
    connection: Connection, name: str, last_frame_at: datetime | None, problem: str | None
) -> None:
    latest = func.greatest(cameras.c.last_frame_at, last_frame_at)
    connection.execute(
        update(cameras)
        .where(cameras.c.name == name)
        .values(last_frame_at=latest, problem=problem and storable(problem))
    )


def receive_frame(
    backend: Backend,
    camera_name: str,
    data: bytes,
    name: str,
    delivery: str | None = None,
    receipt: UUID | None = None,
    number: str | None = None,
) -> int:
    """An upload is never dropped as empty or as part of a burst, since its sender waits for its id."""
    origin = own_camera(backend, camera_name, has_sent=True).origin(camera_name)
    origin = replace(origin, delivery=delivery, number=number, organisation=None)
    return receive(backend, data, name, origin, receipt)


def is_line_camera(backend: Backend, name: str) -> bool:
    try:
        return not own_camera(backend, name, has_sent=False).stage.is_at_origin
    except UnknownCamera:
        return False


def own_camera(backend: Backend, name: str, has_sent: bool) -> Profile:
    """One of the actor's organisation. If it `has_sent` a frame, the time of that is noted."""
    this = (cameras.c.name == storable(name)) & (camera_owner == backend.database.actor.organisation)
    with backend.database.transaction() as connection:
        if (stored := connection.scalar(select(cameras.c.profile).where(this))) is None:
            raise UnknownCamera(
                f"Your organisation has no camera named {name!r}. It must be in cameras.toml."
            )
        if not (profile := Profile.model_validate(stored)).enabled:
            raise Conflict(
                f"The camera {name!r} is switched off, so nothing is stored. "
                "Set enabled = true for it in cameras.toml."
            )
        if has_sent:
            connection.execute(update(cameras).where(this).values(last_frame_at=func.now()))
    return profile
