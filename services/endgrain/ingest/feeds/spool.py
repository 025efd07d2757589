"""A camera's frames wait on the local disk until the servers take them, since a line does not stop."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from pydantic import BaseModel, Field

from endgrain.basics.errors import ServerUnavailable
from endgrain.imaging.metadata import Capture
from endgrain.ingest.camera_file import Profile
from endgrain.ingest.passages import PassageRecord
from endgrain.queues.steps import Urgency
from endgrain.running.disks import flush, require_room

HEADROOM_BYTES = 250_000_000
"""The spool stops before the store does, so that a full one can still be emptied onto the same disk."""


class Label(BaseModel):
    receipt: UUID
    name: str
    urgency: Urgency = Urgency.CAMERA
    arrived_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    passage: str | None = None
    taken_at: datetime | None = None
    fallback: Capture | None = None
    refusal: str | None = None
    """Why there are no bytes."""
    profile: Profile | None = None
    """The camera's, when the frame was taken. Release 0.1.0 spooled frames without it."""
    passages: list[PassageRecord] = []
    """Its own and the others in view, so that no log is on record without its neighbours."""


class Emptied(NamedTuple):
    untried: set[Urgency]
    """The urgencies of the frames that it did not reach."""
    errors: list[str]


class Spool:
    """One thread puts, and one takes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, label: Label, data: bytes) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        require_room(self.folder, len(data) + HEADROOM_BYTES)
        unfinished = self.folder / "unfinished"
        with unfinished.open("wb") as file:
            file.writelines([label.model_dump_json().encode(), b"\n", data])
            file.flush()
            os.fsync(file.fileno())
        unfinished.rename(self.folder / f"{label.urgency}-{time.time_ns()}.frame")
        flush(self.folder)

    def __len__(self) -> int:
        return sum(1 for _ in self.folder.glob("*.frame"))

    def empty_into(self, store: Callable[[Label, bytes], object], most: int) -> Emptied:
        """The most urgent and oldest first. A frame that cannot be stored stays, and holds up no other."""
        errors: list[str] = []
        waiting = sorted(self.folder.glob("*.frame"))
        for tried, path in enumerate(waiting):
            if tried - len(errors) == most:
                return Emptied(
                    {Urgency(int(each.name.partition("-")[0])) for each in waiting[tried:]}, errors
                )
            label, _, data = path.read_bytes().partition(b"\n")
            try:
                store(Label.model_validate_json(label), data)
            except ServerUnavailable:
                raise
            except Exception as error:
                errors.append(f"{path} cannot be stored: {type(error).__name__}: {error}")
            else:
                path.unlink()
                flush(self.folder)  # or a power cut would bring back a frame that has since been erased
        return Emptied(set(), errors)
