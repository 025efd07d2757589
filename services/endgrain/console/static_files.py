"""Scripts, styles and libraries. They hold no records, so they need no credential."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

FOLDER = Path(__file__).parent / "static"

public, _files = APIRouter(), StaticFiles(directory=FOLDER)


@public.get("/static/{name:path}")
async def static_file(request: Request, name: str) -> Response:
    response = await _files.get_response(name, request.scope)
    response.headers["Cache-Control"] = "no-cache"  # kept, but asked about, so an upgrade shows at once
    return response
