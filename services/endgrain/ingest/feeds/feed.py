"""One camera's way into the system. Its reader fills the spool, and `forward` empties it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event

from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.problems import Forbidden
from endgrain.ingest.camera_file import Camera, Profile
from endgrain.ingest.feeds.progress import Progress, forget_progress, note_progress
from endgrain.ingest.feeds.spool import Label, Spool
from endgrain.ingest.intake import receive, refuse
from endgrain.ingest.passages import PassageRecord, store_passages
from endgrain.queues.steps import Urgency
from endgrain.servers.backend import Backend

FORWARD_AT_ONCE = 50


class Feed:
    def __init__(self, backend: Backend, name: str, camera: Camera) -> None:
        self.backend, self.name, self.camera = backend, name, camera
        self.spool = Spool(backend.settings.spools / name)
        self.stopping = Event()
        self.last_frame_at: datetime | None = None
        has_source = camera.enabled and any((camera.folder, camera.bucket, camera.video, camera.stream))
        self.progress = Progress(None if camera.stream else 0) if has_source else None
        """The reader replaces it as it goes. None without a reader."""
        self._is_forgotten = False

    def heard(self, picture: Callable[[], bytes]) -> None:
        """`picture` gives the frame as a file. It costs time, so it is called only when one is wanted."""
        self.last_frame_at = datetime.now(UTC)

    def put(self, label: Label, data: bytes) -> None:
        self.spool.put(label.model_copy(update={"profile": self.camera}), data)

    def put_passages(self, passages: Sequence[PassageRecord], urgency: Urgency = Urgency.CAMERA) -> None:
        """For news of a passage that comes with no frame, as when a log moves on after a stop."""
        self.put(Label(receipt=passages[0].key, name="", urgency=urgency, passages=list(passages)), b"")

    def forward(self) -> None:
        """The progress is read first, so all that it speaks of is in the spool by then."""
        now, progress = time.time(), self.progress
        untried, errors = self.spool.empty_into(self._store, FORWARD_AT_ONCE)
        if Urgency.CAMERA not in untried:
            self._note(progress and replace(progress, has_backlog=progress.has_backlog or bool(untried)), now)
        if errors:
            raise EndgrainError(errors[0])

    def _note(self, progress: Progress | None, now: float) -> None:
        if progress is None and self._is_forgotten:
            return
        with self.backend.database.transaction() as connection:
            if progress is None:
                forget_progress(connection, self.name)
            else:
                # It is written ten times a second, and losing the latest only delays an answer.
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
                store_passages(connection, progress.in_view, self.name, self.camera.organisation)
                note_progress(connection, self.name, progress, now)
        self._is_forgotten = progress is None

    def _store(self, label: Label, data: bytes) -> None:
        try:
            self._store_as(label.profile or self.camera, label, data)
        except Forbidden:  # that profile was a mistake, which the camera file may have mended since
            self._store_as(self.camera, label, data)

    def _store_as(self, profile: Profile, label: Label, data: bytes) -> None:
        own = label.model_dump(include={"urgency", "passage", "taken_at", "arrived_at"})
        origin = replace(profile.origin(self.name), **own, fallback=label.fallback)
        if label.passages:
            with self.backend.database.transaction() as connection:
                store_passages(connection, label.passages, self.name, profile.organisation)
        if label.refusal is not None:
            refuse(self.backend, label.refusal, label.name, origin, label.receipt)
        elif data:
            receive(self.backend, data, label.name, origin, label.receipt)
