"""Keeps the running cameras equal to those in the file, so that a change needs no restart."""

import structlog

from endgrain.ingest.camera_file import Camera, read_cameras
from endgrain.ingest.cameras import register_cameras
from endgrain.ingest.feeds.running import RunningFeed
from endgrain.servers.backend import Backend

journal = structlog.get_logger(__name__)


class Roster:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._feeds: dict[str, RunningFeed] = {}
        self._cameras: dict[str, Camera] | None = None
        self._registered: dict[str, Camera] | None = None

    def update(self) -> None:
        """The cameras that run go on while the file has a mistake."""
        self._cameras = cameras = read_cameras(self._backend.settings)
        # One that has left the file is switched off until its spool is empty.
        wanted = {
            name: feed.camera.model_copy(update={"enabled": False})
            for name, feed in self._feeds.items()
            if name not in cameras and len(feed.spool) > 0
        } | cameras
        for name, feed in list(self._feeds.items()):
            if (wanted.get(name) != feed.camera or feed.stopping.is_set()) and feed.stop():
                del self._feeds[name]
                journal.info("camera stopped", camera=name)
        for name in wanted.keys() - self._feeds.keys():
            self._feeds[name] = RunningFeed(self._backend, name, wanted[name])
            self._feeds[name].start()
            journal.info("camera started", camera=name)

    def report(self) -> None:
        if (cameras := self._cameras) is not None and cameras != self._registered:
            with self._backend.database.transaction() as connection:
                register_cameras(connection, cameras)
            self._registered = cameras
        for feed in list(self._feeds.values()):
            feed.report()
