"""The HTTP service: the API under /api, and the console beside it."""

from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from endgrain.api import leaves, live, logs, photos, pictures, proofs, records, reviews, tokens
from endgrain.api.failures import answer_failures
from endgrain.api.guard import Servers, guarded
from endgrain.backend import Backend
from endgrain.console.rendering import content_policy
from endgrain.console.routes import ROUTERS as CONSOLE
from endgrain.custody.words import Right

LARGEST_BODY = 10_000_000
"""For the routes that take no file."""

public, documents = APIRouter(tags=["Live"]), guarded(Right.READ, tags=["Live"])
API = (
    *(logs.router, photos.senders, photos.readers, photos.managers, pictures.router),
    *(records.readers, records.managers, reviews.readers, reviews.managers, proofs.router),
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


def create_app(backend: Backend) -> FastAPI:
    backend.settings.required("api_token")
    app = FastAPI(title="endgrain", version=version("endgrain"), openapi_url=None, max_body_size=LARGEST_BODY)
    app.state.backend = backend
    for router in API:
        app.include_router(router, prefix="/api")
    for router in CONSOLE:
        app.include_router(router, include_in_schema=False)
    answer_failures(app)
    app.add_middleware(_with_safe_headers)
    return app


def _with_safe_headers(app: ASGIApp) -> ASGIApp:
    defaults = {
        "Content-Security-Policy": content_policy(),
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in defaults.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await app(scope, receive, with_headers)

    return wrapped


def serve(backend: Backend) -> None:
    uvicorn.run(
        create_app(backend),
        host=backend.settings.listen,
        port=int(backend.settings.required("api_port")),
        log_config=None,
        timeout_graceful_shutdown=2,  # a display's stream would hold the stop for a minute
    )
