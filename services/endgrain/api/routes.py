"""The API's routers, and the two routes that are about the API itself."""

from typing import Any

from fastapi import APIRouter, Request

from endgrain.api import (
    imports,
    leaves,
    live,
    logs,
    photos,
    pictures,
    proofs,
    records,
    reviews,
    tallies,
    tokens,
)
from endgrain.api.guard import Servers, guarded
from endgrain.custody.words import Right

public, documents = APIRouter(tags=["Live"]), guarded(Right.READ, tags=["Live"])
ROUTERS = (
    *(logs.router, photos.senders, photos.readers, photos.managers, pictures.router),
    *(records.readers, records.managers, reviews.readers, reviews.managers, proofs.router),
    *(imports.readers, imports.managers),
    *(tallies.readers, tallies.managers),
    *(leaves.senders, leaves.readers, live.router, public, documents, tokens.router),
)


@public.get("/health")
def health(backend: Servers) -> dict[str, str]:
    """200, or 503 without Postgres. It needs no credential."""
    with backend.database.connect():
        return {"status": "ok"}


@documents.get("/openapi.json")
def openapi(request: Request) -> dict[str, Any]:
    """This API, in OpenAPI form."""
    return dict(request.app.openapi())
