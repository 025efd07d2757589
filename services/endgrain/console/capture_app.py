"""Serves the capture app. Its files hold no records, so they need no credential."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.staticfiles import StaticFiles

from endgrain.access.phones import enrol
from endgrain.api.capture_setup import setup_for
from endgrain.api.guard import Servers
from endgrain.console import static_files
from endgrain.console.rendering import rendered
from endgrain.console.translation import _
from endgrain.custody.common.words import CheckResult, FlagKind
from endgrain.custody.history.entries import act_as
from endgrain.custody.linking.grade import Reason
from endgrain.db.actors import Actor
from endgrain.vision import weights

FOLDER = Path(__file__).parent / "capture"
LIBRARIES = ("idb", "tfjs", "zxing-wasm")
SEGMENTER = weights.FOLDER / weights.SEGMENTER
HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; "
        "form-action 'none'; frame-ancestors 'none'; base-uri 'none'"
    ),
}

public, _files = APIRouter(), StaticFiles(directory=FOLDER)


@public.post("/capture/enrol", max_body_size=1000)
def enrol_phone(backend: Servers, code: Annotated[str, Body(embed=True)]) -> Response:
    with backend.database.transaction() as connection:
        act_as(connection, "endgrain")
        if (enrolled := enrol(connection, code)) is None:
            return JSONResponse({"detail": "That code is used up or too old."}, 401)
    token, secret = enrolled
    with backend.database.acting_as(Actor(token.name, token.organisation)).snapshot() as connection:
        return JSONResponse({"secret": secret, "setup": setup_for(connection, token).model_dump(mode="json")})


@public.get("/capture/{name:path}")
async def app_file(request: Request, name: str) -> Response:
    response: Response
    if not name:
        response = Response(_page(), media_type="text/html")
    elif name == "worker.js":
        version = hashlib.sha256(_files_digest() + _page().encode()).hexdigest()[:16]
        script = rendered("capture_worker.js", version=version, files=["/capture/", *_kept_files()])
        response = Response(script, media_type="text/javascript")
    elif name == "segmenter":
        response = FileResponse(SEGMENTER)
    else:
        response = await _files.get_response(name, request.scope)
    response.headers.update(HEADERS)
    return response


def _page() -> str:
    labels = {f"flag_{each}": _(each.label) for each in FlagKind}
    labels |= {f"reason_{each}": _(each.label) for each in Reason}
    labels |= {f"check_{each}": _(each.label) for each in CheckResult}
    return rendered("capture.html", labels=labels)


@cache
def _kept_files() -> dict[str, Path]:
    """What the phone stores, by its address."""
    libraries = (
        path for name in LIBRARIES for path in (static_files.FOLDER / "libraries" / name).glob("*.*")
    )
    return {
        "/capture/segmenter": SEGMENTER,
        **{f"/capture/{path.name}": path for path in sorted(FOLDER.iterdir())},
        **{f"/static/{path.relative_to(static_files.FOLDER)}": path for path in sorted(libraries)},
    }


@cache
def _files_digest() -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in _kept_files().values())).digest()
