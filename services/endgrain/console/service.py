"""The HTTP service: the API under /api, and the console beside it."""

from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from endgrain.api.as_jobs import Lookout
from endgrain.api.awaited_logs import AwaitedLogs
from endgrain.api.failures import answer_failures
from endgrain.api.quotas import Quotas
from endgrain.api.routes import ROUTERS as API
from endgrain.api.strictness import refuse_unknown, without_tracking
from endgrain.api.turns import keep_process_small
from endgrain.console.problems import failure_page
from endgrain.console.rendering import content_policy
from endgrain.console.routes import ROUTERS as CONSOLE
from endgrain.console.translation import in_the_browsers_language
from endgrain.servers.backend import Backend

LARGEST_BODY = 10_000_000
"""For the routes that take no file."""


def create_app(backend: Backend) -> FastAPI:
    backend.settings.required("api_token")
    app = FastAPI(
        title="endgrain",
        version=version("endgrain"),
        openapi_url=None,
        max_body_size=LARGEST_BODY,
        dependencies=[Depends(refuse_unknown)],
    )
    app.state.backend, app.state.turns, app.state.lookout = backend, {}, Lookout()
    app.state.awaited_logs = AwaitedLogs(backend.database)
    app.state.quotas = Quotas(backend.settings.quota_factor)
    for router in API:
        app.include_router(router, prefix="/api")
    for router in CONSOLE:
        app.include_router(router, include_in_schema=False)
    answer_failures(app, failure_page)
    app.add_middleware(_with_safe_headers, content_policy(backend.settings.tile_url))
    app.add_middleware(without_tracking)
    app.add_middleware(in_the_browsers_language)
    return app


def _with_safe_headers(app: ASGIApp, policy: str) -> ASGIApp:
    defaults = {
        "Content-Security-Policy": policy,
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
    keep_process_small()
    uvicorn.run(
        create_app(backend),
        host=backend.settings.listen,
        port=int(backend.settings.required("api_port")),
        log_config=None,
        timeout_graceful_shutdown=2,  # a display's stream would hold the stop for a minute
    )
