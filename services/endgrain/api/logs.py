"""Routes that answer where a log is from."""

from typing import Annotated, Any

from fastapi import Query, UploadFile
from pydantic import BaseModel

from endgrain.api.bodies import FILE_COPIES
from endgrain.api.guard import Servers, guarded
from endgrain.api.parameters import LARGEST_SEARCH, Limit, LogId, LogQuery
from endgrain.api.turns import MEMORY, SEARCHING
from endgrain.basics.domain import Stage
from endgrain.custody.answers.log_chain import LogChain, chain_of
from endgrain.custody.answers.lookup import FoundFace, look_up
from endgrain.custody.answers.places import places_of
from endgrain.custody.answers.search import LogCard, LogFilter, list_logs, search_logs
from endgrain.custody.common.paging import Page
from endgrain.custody.common.words import Right
from endgrain.custody.linking.settling import reading
from endgrain.imaging.cost import LIGHT_BYTES
from endgrain.imaging.decode import read_limited

router = guarded(Right.READ, tags=["Logs"])


class LogList(BaseModel):
    logs: list[LogCard]
    next: str | None


@router.get("/logs")
def all_logs(
    backend: Servers, after: Annotated[str, Query(pattern=r"^(L-[0-9A-Z]{8})?$")] = "", limit: Limit = 100
) -> LogList:
    """Every log in brief, in the order of their ids."""
    with reading(backend.database) as connection:
        page = list_logs(connection, after, limit)
    return LogList(logs=page, next=page[-1].log if len(page) == limit else None)


@router.get("/logs/{log}")
def one_log(backend: Servers, log: LogId) -> LogChain:
    """A log's sightings in order, with its links, flags, records and reviews."""
    with reading(backend.database) as connection:
        return chain_of(connection, log)


@router.get("/search")
def search(backend: Servers, query: Annotated[LogQuery, Query()]) -> Page[LogCard]:
    """The logs that meet every given condition, the most recently seen first."""
    with reading(backend.database) as connection:
        return search_logs(connection, query, query.after, query.limit)


@router.get("/map")
def places(backend: Servers, wanted: Annotated[LogFilter, Query()]) -> dict[str, Any]:
    """GeoJSON of the plots and forest photos of the latest 500 logs that meet the conditions."""
    with reading(backend.database) as connection:
        return places_of(connection, wanted)


@router.post("/search", max_body_size=LARGEST_SEARCH, dependencies=[SEARCHING])
def search_by_photo(
    backend: Servers, file: UploadFile, all_ages: bool = False, stage: Stage | None = None
) -> list[FoundFace]:
    """The logs that each face in a photo resembles. The photo is neither kept nor enrolled.

    With `all_ages`, ends that have left the live gallery are searched too. `stage` says where the photo was
    taken: only a disc may match as a mirror image.
    """
    with MEMORY.claim(FILE_COPIES * (file.size or 0) + LIGHT_BYTES, backend.settings.patience_seconds):
        return look_up(backend, read_limited(file.file), all_ages, stage)
