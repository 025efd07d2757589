"""One camera's way into the system. Its reader fills the spool, and `forward` empties it."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from threading import Event

from endgrain.backend import Backend
from endgrain.ingest.camera_file import Camera
from endgrain.ingest.cameras import note_state
from endgrain.ingest.feeds.spool import Label, Spool
from endgrain.ingest.intake import receive, refuse
from endgrain.ingest.repeating import Repeater

FORWARD_AT_ONCE = 50


class Feed:
    def __init__(self, backend: Backend, name: str, camera: Camera) -> None:
        self.backend, self.name, self.camera = backend, name, camera
        self.spool = Spool(backend.settings.spools / name)
        self.stopping = Event()
        self._last_frame_at: datetime | None = None
        self._repeaters: list[Repeater] = []

    def start(self) -> None:
        """FFmpeg and OpenCV are imported here, so a site without cameras starts sooner."""
        from endgrain.ingest.feeds.places import place_of
        from endgrain.ingest.feeds.stream import StreamReader
        from endgrain.ingest.feeds.watcher import Watcher

        repeat = partial(Repeater, stopping=self.stopping, camera=self.name)
        self._repeaters = [repeat("forward", self.forward, 0.1)]
        if self.camera.stream is not None:
            self._repeaters.append(repeat("stream", StreamReader(self, self.camera.stream).read, 1))
        elif (place := place_of(self.camera)) is not None:
            self._repeaters.append(repeat("watch", Watcher(self, place).look, 0.2))
        for repeater in self._repeaters:
            repeater.start()

    def stop(self) -> bool:
        """Returns whether it has stopped yet."""
        self.stopping.set()
        return not any(repeater.is_alive() for repeater in self._repeaters)

    def heard(self) -> None:
        self._last_frame_at = datetime.now(UTC)
        if self.camera.stream is not None and self._repeaters:
            self._repeaters[-1].succeeded()  # reading a stream that is well never returns

    def forward(self) -> None:
        self.spool.empty_into(self._store, FORWARD_AT_ONCE)

    def _store(self, label: Label, data: bytes) -> None:
        own = label.model_dump(include={"urgency", "passage", "taken_at"})
        origin = replace(self.camera.origin(self.name), **own)
        if label.refusal is None:
            receive(self.backend, data, label.name, origin, label.receipt)
        else:
            refuse(self.backend, label.refusal, label.name, origin, label.receipt)

    @property
    def problem(self) -> str | None:
        return next((each.problem for each in self._repeaters if each.problem), None)

    def report(self) -> None:
        with self.backend.database.transaction() as connection:
            note_state(connection, self.name, self._last_frame_at, self.problem)
