"""A feed with a thread for its reader and one for its forwarder."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from endgrain.ingest.camera_file import Camera, Source
from endgrain.ingest.cameras import note_state
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import place_of
from endgrain.ingest.snapshots import save_snapshot
from endgrain.running.repeating import Repeater
from endgrain.servers.backend import Backend
from endgrain.servers.storage import sha256_of

SNAPSHOT_SECONDS = 10


class RunningFeed(Feed):
    def __init__(self, backend: Backend, name: str, camera: Camera) -> None:
        super().__init__(backend, name, camera)
        self._repeaters: list[Repeater] = []
        self._latest: tuple[datetime, Callable[[], bytes]] | None = None
        self._snapshot_due = 0.0

    def start(self) -> None:
        """The reader is made in its own thread, so that a failure to make it is this camera's problem."""
        repeat = partial(Repeater, stopping=self.stopping, camera=self.name)
        reader, camera, refusals_file = cache(self._reader), self.camera, self._refusals_file()
        self._repeaters = [repeat("forward", self.forward, 0.1)]
        if camera.enabled and camera.source is not None:
            duty, pause = ("stream", 0.5) if camera.source is Source.STREAM else ("watch", 0.2)
            self._repeaters.append(repeat(duty, lambda: reader()(), pause, refusals_file=refusals_file))
        for repeater in self._repeaters:
            repeater.start()

    def _refusals_file(self) -> Path:
        """It is named for the camera's entry, and others are removed, so a changed entry is tried at once."""
        own = self.spool.folder / f"{sha256_of(self.camera.model_dump_json().encode())}.refusals"
        with suppress(OSError):
            for other in set(self.spool.folder.glob("*.refusals")) - {own}:
                other.unlink()
        return own

    def _reader(self) -> Callable[[], None]:
        """FFmpeg and OpenCV are imported here, so a site without cameras starts sooner."""
        from endgrain.ingest.feeds.stream import StreamReader
        from endgrain.ingest.feeds.watcher import Watcher

        if (place := place_of(self.camera)) is not None:
            return Watcher(self, place).look
        return StreamReader(self, str(self.camera.stream)).read

    def stop(self) -> bool:
        """Returns whether it has stopped yet."""
        self.stopping.set()
        return not any(repeater.is_alive() for repeater in self._repeaters)

    def heard(self, picture: Callable[[], bytes]) -> None:
        super().heard(picture)
        if self.camera.stream is not None:
            self._repeaters[-1].succeeded()  # reading a stream that is well never returns
        if self.camera.stream is not None or self.camera.burst:  # any other frame becomes a photo
            self._latest = datetime.now(UTC), picture

    @property
    def problem(self) -> str | None:
        return next((each.problem for each in self._repeaters if each.problem), None)

    def report(self) -> None:
        """In a thread other than the reader's, so a snapshot holds up no frame."""
        with self.backend.database.transaction() as connection:
            note_state(connection, self.name, self.last_frame_at, self.problem)
        if self._latest is not None and time.monotonic() >= self._snapshot_due:
            (seen_at, picture), self._latest = self._latest, None
            self._snapshot_due = time.monotonic() + SNAPSHOT_SECONDS
            save_snapshot(self.backend.database, self.name, self.camera.organisation, seen_at, picture())
