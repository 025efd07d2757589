"""Routes for the cameras' states, pictures and regions."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import Named
from endgrain.custody.common.records import Record
from endgrain.custody.common.words import Name, Note, Right
from endgrain.ingest import regions
from endgrain.monitoring.camera_reports import CameraReport, camera_reports, snapshot_of

readers, managers = guarded(Right.READ, tags=["Cameras"]), guarded(Right.MARK_REGION, tags=["Cameras"])


class Marking(Record):
    camera: Name
    region: regions.Region | None = Field(description="Null clears it")
    why: Note | None = None


@readers.get("/cameras")
def cameras(backend: Servers) -> list[CameraReport]:
    """Each camera's state, latest frame, share of usable frames and region."""
    with backend.database.snapshot() as connection:
        return camera_reports(connection)


@readers.get("/cameras/snapshot", response_class=Response)
def snapshot(
    backend: Servers,
    camera: Named,
    version: Annotated[int | None, Query(description="It only makes a browser ask again")] = None,
) -> Response:
    """A small JPEG of a recent frame of a stream or a burst."""
    with backend.database.snapshot() as connection:
        return Response(snapshot_of(connection, camera), media_type="image/jpeg")


@managers.put("/cameras/region", status_code=204)
def mark_region(backend: Servers, caller: Caller, asked: Marking) -> None:
    """Mark where the log that a scanner means has its end's centre, in one of your organisation's cameras."""
    regions.mark_region(backend.database, asked.camera, asked.region, caller.name, asked.why)
