"""A camera's frames wait on the local disk until the servers take them, since a line does not stop."""

import os
import shutil
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel

from endgrain.errors import EndgrainError, ServerUnavailable
from endgrain.queues.steps import Urgency

LEAST_FREE_BYTES = 500_000_000
"""Left for Postgres, which is often on the same disk."""


class Label(BaseModel):
    receipt: UUID
    name: str
    urgency: Urgency = Urgency.CAMERA
    passage: str | None = None
    taken_at: datetime | None = None
    refusal: str | None = None
    """Why there are no bytes."""


class Spool:
    """One thread puts, and one takes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, label: Label, data: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if shutil.disk_usage(self._folder).free - len(data) < LEAST_FREE_BYTES:
            raise EndgrainError(f"The disk of {self._folder} has under {LEAST_FREE_BYTES // 10**6} MB free.")
        unfinished = self._folder / "unfinished"
        with unfinished.open("wb") as file:
            file.writelines([label.model_dump_json().encode(), b"\n", data])
            file.flush()
            os.fsync(file.fileno())
        unfinished.rename(self._folder / f"{label.urgency}-{time.time_ns()}.frame")

    def __len__(self) -> int:
        return sum(1 for _ in self._folder.glob("*.frame"))

    def empty_into(self, store: Callable[[Label, bytes], object], most: int) -> None:
        """The most urgent and oldest first. A frame that cannot be stored stays, and holds up no other."""
        errors: list[str] = []
        for tried, path in enumerate(sorted(self._folder.glob("*.frame"))):
            if tried - len(errors) == most:
                break
            label, _, data = path.read_bytes().partition(b"\n")
            try:
                store(Label.model_validate_json(label), data)
            except ServerUnavailable:
                raise
            except Exception as error:
                errors.append(f"{path} cannot be stored: {type(error).__name__}: {error}")
            else:
                path.unlink()
        if errors:
            raise EndgrainError(errors[0])
