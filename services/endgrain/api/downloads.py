"""Answers that are files. They wait on disk, so that a slow reader holds no memory."""

import os
import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterator
from datetime import date
from typing import IO
from urllib.parse import quote

from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from endgrain.custody.closing.closed import Closed
from endgrain.queues.api_jobs import PART_BYTES

LONGEST_STEM = 60
"""Characters, of up to four bytes each. File systems take 255 bytes."""


class Download(StreamingResponse):
    def __init__(self, chunks: Iterator[bytes], media_type: str, headers: dict[str, str]) -> None:
        super().__init__(chunks, media_type=media_type, headers=headers)
        self.chunks = chunks


def file_name(usual: str, *about: object, dated: bool = True) -> str:
    """Such as `dossier-D-1041-2027-01-02.zip`, for `dossier.zip` and what it is about."""
    stem, _, suffix = usual.rpartition(".")
    words = re.findall(r"\w+", " ".join(str(each) for each in (stem, *about) if each))
    return "-".join(words)[:LONGEST_STEM] + f"-{date.today()}" * dated + f".{suffix}"


def scope_words(scope: BaseModel) -> list[object]:
    """A search's conditions, for the name of its file."""
    given = scope.model_dump(mode="json", exclude_defaults=True, exclude={"by"})
    said = {"since": "from {}", "until": "to {}", "flagged": "flagged", "in_review": "in review"}
    return [said.get(name, "{}").format(value) for name, value in given.items()]


def saved_as(name: str, how: str = "attachment") -> dict[str, str]:
    """With the name in ASCII too, which is all that curl reads."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^\w.-]", "-", plain)
    return {"Content-Disposition": f"{how}; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"}


def telling_closed(file: Download, closed: list[Closed]) -> Download:
    """For a file of today's figures: each closing's number, and how many later facts it has."""
    if closed:
        file.headers["Endgrain-Closed"] = ", ".join(f"{each.id}={each.later_facts}" for each in closed)
    return file


def download(write: Callable[[IO[bytes]], object], name: str, media_type: str) -> Download:
    """Written whole first, so that an error is an error and not a file that ends early."""

    headers = saved_as(name)

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write(file)
            headers["Content-Length"] = str(file.seek(0, os.SEEK_END))
            file.seek(0)
            yield b""
            while chunk := file.read(PART_BYTES):
                yield chunk

    body = chunks()
    next(body)
    return Download(body, media_type, headers)
