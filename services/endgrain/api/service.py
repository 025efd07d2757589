"""The HTTP API. Every route but health needs the token."""

import secrets
from typing import Annotated

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from endgrain.backend import Backend
from endgrain.custody.logs import list_logs
from endgrain.errors import ServerUnavailable


def create_app(backend: Backend) -> FastAPI:
    token = backend.settings.required("api_token").encode()

    def authenticate(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> None:
        if not secrets.compare_digest(given.credentials.encode(), token):
            raise HTTPException(401, "Wrong token", headers={"WWW-Authenticate": "Bearer"})

    app = FastAPI(title="endgrain", openapi_url=None)
    guarded = APIRouter(prefix="/api", dependencies=[Depends(authenticate)])

    @app.exception_handler(ServerUnavailable)
    def unavailable(request: Request, error: ServerUnavailable) -> JSONResponse:
        return JSONResponse({"detail": "A server is unavailable. Try again."}, 503)

    @app.get("/api/health")
    def health() -> dict[str, str]:
        with backend.database.connect():
            return {"status": "ok"}

    @guarded.get("/logs", response_model=None)
    def logs(
        after: Annotated[str, Query(pattern=r"^(L-[0-9A-Z]{8})?$")] = "",
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> dict[str, object]:
        with backend.database.snapshot() as connection:
            page = list_logs(connection, after, limit)
        return {"logs": page, "next": page[-1]["log"] if len(page) == limit else None}

    app.include_router(guarded)
    return app


def serve(backend: Backend) -> None:
    uvicorn.run(
        create_app(backend), host=backend.settings.listen, port=int(backend.settings.required("api_port"))
    )
