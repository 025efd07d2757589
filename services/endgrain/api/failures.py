"""Errors as answers: JSON for a program under /api, and plain words for a person."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from endgrain.basics.errors import DISK_IS_FULL, DiskFull, EndgrainError, ServerRefuses, ServerUnavailable
from endgrain.basics.text import N_
from endgrain.custody.common.problems import Conflict, Forbidden, NotFound
from endgrain.ingest.cameras import UnknownCamera
from endgrain.servers.storage import DamagedObject

journal = structlog.get_logger(__name__)

STATUSES = (
    (NotFound, 404),
    (UnknownCamera, 404),
    (Forbidden, 403),
    (Conflict, 409),
    (DamagedObject, 500),
    (ServerRefuses, 500),
    (EndgrainError, 400),
)


Fault = Mapping[str, Any]
"""One of a validator's errors."""
MOST_FAULTS = 50
"""An answer names no more."""


def answer_failures(
    app: FastAPI, for_people: Callable[[Request, int, str | Sequence[Fault]], Response]
) -> None:
    def answer(
        request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
    ) -> Response:
        text = _encodable(detail)
        response = (
            JSONResponse({"detail": text}, status)
            if is_program(request)
            else for_people(request, status, text)
        )
        response.headers.update(headers or {})
        return response

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return answer(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(ServerUnavailable)
    def unavailable(request: Request, error: ServerUnavailable) -> Response:
        journal.warning("outage", error=str(error))  # it may name a server, so it stays out of the answer
        if isinstance(error, DiskFull):
            return answer(request, 503, DISK_IS_FULL, {"Retry-After": "60"})
        return answer(
            request, 503, N_("A server or worker is not answering. Try again."), {"Retry-After": "5"}
        )

    @app.exception_handler(EndgrainError)
    def cannot(request: Request, error: EndgrainError) -> Response:
        return answer(
            request, next(status for kind, status in STATUSES if isinstance(error, kind)), str(error)
        )

    @app.exception_handler(ValidationError)
    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError | ValidationError) -> Response:
        faults = error.errors()[:MOST_FAULTS]
        if not is_program(request):
            return for_people(request, 422, faults)
        problems = [
            {
                "type": each["type"],
                "loc": [_encodable(str(part)) for part in each["loc"]],
                "msg": _encodable(each["msg"]),
            }
            for each in faults
        ]
        return JSONResponse({"detail": problems}, 422)


def is_api(request: Request) -> bool:
    return str(request.scope["path"]).startswith("/api/")


def is_program(request: Request) -> bool:
    """A person reaches the API by a link to a file, and their browser then asks as it does for any page."""
    is_link = request.headers.get("accept", "").startswith("text/html,application/xhtml+xml")
    return is_api(request) and (not is_link or "authorization" in request.headers)


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
