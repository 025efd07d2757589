"""One camera's way into the system. Its reader fills the spool, and `forward` empties it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event

from endgrain.custody.common.problems import Forbidden
from endgrain.ingest.camera_file import Camera, Profile
from endgrain.ingest.feeds.spool import Label, Spool
from endgrain.ingest.intake import receive, refuse
from endgrain.servers.backend import Backend

FORWARD_AT_ONCE = 50


class Feed:
    def __init__(self, backend: Backend, name: str, camera: Camera) -> None:
        self.backend, self.name, self.camera = backend, name, camera
        self.spool = Spool(backend.settings.spools / name)
        self.stopping = Event()
        self.last_frame_at: datetime | None = None

    def heard(self, picture: Callable[[], bytes]) -> None:
        """`picture` gives the frame as a file. It costs time, so it is called only when one is wanted."""
        self.last_frame_at = datetime.now(UTC)

    def put(self, label: Label, data: bytes) -> None:
        self.spool.put(label.model_copy(update={"profile": self.camera}), data)

    def forward(self) -> None:
        self.spool.empty_into(self._store, FORWARD_AT_ONCE)

    def _store(self, label: Label, data: bytes) -> None:
        try:
            self._store_as(label.profile or self.camera, label, data)
        except Forbidden:  # that profile was a mistake, which the camera file may have mended since
            self._store_as(self.camera, label, data)

    def _store_as(self, profile: Profile, label: Label, data: bytes) -> None:
        own = label.model_dump(include={"urgency", "passage", "taken_at", "arrived_at"})
        origin = replace(profile.origin(self.name), **own, fallback=label.fallback)
        if label.refusal is None:
            receive(self.backend, data, label.name, origin, label.receipt)
        else:
            refuse(self.backend, label.refusal, label.name, origin, label.receipt)
