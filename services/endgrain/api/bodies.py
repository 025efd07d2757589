"""A request's body. Files wait on disk, and only the one in hand is in memory. Large JSON takes turns."""

import errno
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from tempfile import SpooledTemporaryFile
from typing import Annotated, BinaryIO, cast

from fastapi import Depends, HTTPException, Request, UploadFile, params
from fastapi.exceptions import RequestValidationError
from starlette.requests import ClientDisconnect

from endgrain.api.turns import LINE_BYTES, LINE_MEMORY, MEMORY, SPOOLED_BYTES, in_turn
from endgrain.basics.errors import DiskFull
from endgrain.imaging.cost import LIGHT_BYTES, decoding_bytes
from endgrain.imaging.decode import CHECK_SIDE, MAX_BYTES, UnreadablePhoto, read_limited
from endgrain.servers.backend import Backend

FILE_COPIES = 3
"""Some decoders and the store's client copy the file."""
MOST_MARKS, LIGHT_MARKS = 700_000, 5000
"""Of the commas, colons and opening brackets in JSON. Parsed and checked, each may take 1 kB."""


def with_contents(backend: Backend, file: UploadFile, take: Callable[[bytes, str], int]) -> int:
    """`take` gets its bytes and its name. One byte past the limit is enough for the refusal."""
    with MEMORY.claim(
        FILE_COPIES * min(file.size or 0, MAX_BYTES) + LIGHT_BYTES, backend.settings.patience_seconds
    ):
        return take(read_limited(file.file), file.filename or "upload")


def with_line_frame(backend: Backend, file: UploadFile, take: Callable[[bytes, str], int]) -> int:
    """The same within the line's own memory, unless the frame is too costly for that."""
    if (byte_count := FILE_COPIES * (file.size or 0)) <= LINE_BYTES:
        with LINE_MEMORY.claim(byte_count, backend.settings.patience_seconds), suppress(UnreadablePhoto):
            byte_count += decoding_bytes(read_limited(file.file), CHECK_SIDE)
        file.file.seek(0)
    if byte_count > LINE_BYTES:
        return with_contents(backend, file, take)
    with LINE_MEMORY.claim(byte_count, backend.settings.patience_seconds):
        return take(read_limited(file.file), file.filename or "upload")


@contextmanager
def full_disk_as_outage() -> Iterator[None]:
    """FastAPI blames the sender for any error while it reads a form, and a camera would not try again."""
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EMFILE):
            raise DiskFull(f"A temporary file cannot be written: {cause.strerror}.") from None
        raise


async def _whole_body(request: Request) -> AsyncIterator[UploadFile]:
    with SpooledTemporaryFile(SPOOLED_BYTES) as spooled:
        body = UploadFile(cast(BinaryIO, spooled), size=0)
        try:
            async for chunk in request.stream():
                await body.write(chunk)
        except ClientDisconnect:
            raise HTTPException(400, "The body was cut off.") from None
        if not body.size:
            raise RequestValidationError([{"type": "missing", "loc": ("body",), "msg": "Field required"}])
        await body.seek(0)
        yield body


WHOLE_BODY = Depends(_whole_body, scope="function")
WholeBody = Annotated[UploadFile, WHOLE_BODY]
WHOLE_BODY_SCHEMA = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def is_form(request: Request) -> bool:
    return "form" in request.headers.get("content-type", "").partition(";")[0].lower()


def may_be_json(request: Request) -> bool:
    """If not, the body is never read into memory as one piece."""
    route = request.scope["route"]
    takes_form = route.body_field and isinstance(route.body_field.field_info, params.Form)
    return not (takes_form or is_form(request) or WHOLE_BODY in route.dependencies)


@asynccontextmanager
async def json_in_turn(request: Request) -> AsyncIterator[None]:
    """Ten megabytes of it could take two gigabytes."""
    try:
        marks = sum(map((await request.body()).count, b",:[{")) if may_be_json(request) else 0
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut off.") from None
    if marks > MOST_MARKS:
        raise HTTPException(413, "The body holds too many values. Send it in parts, or import it as a file.")
    async with in_turn(request, "large bodies", 1) if marks > LIGHT_MARKS else nullcontext():
        yield
