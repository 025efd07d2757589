"""The API's routers, and the two routes that are about the API itself."""

from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request

from endgrain.api import (
    approvals,
    cameras,
    capture,
    changes,
    closings,
    corrections,
    imports,
    jobs,
    layers,
    leaves,
    line,
    live,
    logs,
    photos,
    pictures,
    proofs,
    registry,
    reports,
    reviews,
    tallies,
    tokens,
)
from endgrain.api.guard import Servers, guarded
from endgrain.custody.common.words import Right

public, documents = APIRouter(tags=["Live"]), guarded(Right.READ, tags=["Live"])
ROUTERS = (
    *(logs.router, photos.senders, photos.readers, photos.managers, pictures.router, pictures.displays),
    *(registry.readers, registry.keepers, reviews.readers, reviews.managers, proofs.router),
    *(imports.readers, imports.keepers, reports.readers, reports.managers),
    *(tallies.readers, tallies.managers, proofs.auditors, layers.managers),
    *(corrections.readers, corrections.keepers, corrections.receivers, corrections.managers),
    *(approvals.readers, approvals.keepers, approvals.receivers, approvals.auditors, approvals.managers),
    *(line.scanners, line.readers, changes.router, jobs.router),
    *(closings.auditors, closings.managers),
    *(cameras.readers, cameras.managers),
    *(capture.phones, capture.recorders, capture.senders, capture.inspectors),
    *(leaves.senders, leaves.readers, live.router, public, documents, tokens.router),
)


@public.get("/health")
async def health(backend: Servers) -> dict[str, str]:
    """200 if a photo could be stored: Postgres and the store answer, and the disk has room. Otherwise 503.

    It needs no credential.
    """
    # With a limiter of its own, since a hung server may hold all the other routes' threads.
    await to_thread.run_sync(backend.check_health, limiter=CapacityLimiter(1))
    return {"status": "ok"}


@documents.get("/openapi.json")
def openapi(request: Request) -> dict[str, Any]:
    """This API, in OpenAPI form."""
    return dict(request.app.openapi())
