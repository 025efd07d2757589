"""A camera's region: a scanner means the log whose end has its centre there."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator
from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.text import _
from endgrain.custody.common.permissions import require
from endgrain.custody.common.problems import Forbidden, NotFound
from endgrain.custody.common.records import Record
from endgrain.custody.common.words import Right
from endgrain.custody.history.entries import act_as, refuse_outdated
from endgrain.db.actors import is_host
from endgrain.db.camera_tables import camera_owner, camera_regions
from endgrain.db.database import Database
from endgrain.db.tables import cameras

Share = Annotated[float, Field(ge=0, le=1)]


class Region(Record):
    """Its edges, as shares of the upright frame's width and height from the top left corner."""

    left: Share
    top: Share
    right: Share
    bottom: Share

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.left >= self.right or self.top >= self.bottom:
            raise ValueError(_("left must be less than right, and top less than bottom"))
        return self

    @classmethod
    def of(cls, edges: Sequence[float]) -> Self:
        return cls(**dict(zip(cls.model_fields, edges, strict=True)))


def mark_region(database: Database, camera: str, region: Region | None, who: str, why: str | None) -> None:
    """None clears it."""
    edges, me = region and list(region.model_dump().values()), database.actor.organisation
    with database.transaction() as connection:
        require(connection, Right.MARK_REGION)
        found = connection.execute(
            select(camera_owner.label("owner"), cameras.c.region)
            .where(cameras.c.name == camera)
            .with_for_update(key_share=True)
        ).one_or_none()
        if found is None or (found.owner != me and not is_host(connection)):
            raise NotFound(f"There is no camera named {camera}.")
        if found.owner != me:
            raise Forbidden(f"Only a manager of {found.owner} may mark its camera's region.")
        if found.region == edges:
            return
        key = {"name": camera, "organisation": me}
        earlier = connection.scalars(select(camera_regions.c.id).filter_by(**key))
        refuse_outdated(connection, camera_regions.name, earlier, "region")
        act_as(connection, who, why)
        connection.execute(
            insert(camera_regions)
            .values(**key, region=edges)
            .on_conflict_do_update(index_elements=list(key), set_={"region": edges})
        )
        connection.execute(update(cameras).where(cameras.c.name == camera).values(region=edges))
