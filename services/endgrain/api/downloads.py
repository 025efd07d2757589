"""Answers that are files. They wait on disk, so that a slow reader holds no memory."""

import tempfile
from collections.abc import Callable, Iterator
from typing import IO

from fastapi.responses import StreamingResponse

CHUNK = 1 << 18


def download(write: Callable[[IO[bytes]], object], name: str, media_type: str) -> StreamingResponse:
    """Written whole first, so that an error is an error and not a file that ends early."""

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write(file)
            file.seek(0)
            yield b""
            while chunk := file.read(CHUNK):
                yield chunk

    body = chunks()
    next(body)
    return StreamingResponse(
        body, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
