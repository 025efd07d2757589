"""Reading a camera's stream."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple
from uuid import uuid4

from endgrain.basics.arrays import Array
from endgrain.basics.dates import zone_named
from endgrain.basics.errors import EndgrainError
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.imaging.passing import Passage, Picker
from endgrain.imaging.video import VideoFrame, video_frames
from endgrain.ingest.feeds.clocks import StreamClock
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.progress import Progress
from endgrain.ingest.feeds.spool import Label
from endgrain.ingest.passages import Recorder
from endgrain.ingest.receipts import receipt_for


class Timed(NamedTuple):
    arrived: datetime
    frame: VideoFrame
    taken: float


class StreamReader:
    def __init__(self, feed: Feed, url: str) -> None:
        self._feed, self._url = feed, url
        self._zone = zone_named(feed.camera.time_zone)
        # It outlives a connection, as a log may.
        self._picker = Picker[Timed](feed.camera.frames_per_log, lambda timed: timed.taken)
        self._recorder = Recorder(uuid4(), self._name, lambda timed: receipt_for(self._name(timed)))

    def read(self) -> None:
        """For as long as one connection lasts."""
        stream = video_frames(self._url, self._feed.camera.ca_file)
        try:
            for passage in self._picker.pick(self._timed(stream), self._preview):
                self._keep(passage)
        except UnreadablePhoto as error:
            raise EndgrainError(f"The stream is down: {error}.") from None
        finally:
            self._feed.progress = replace(self._progress(None), held=(), is_down=True)

    def _timed(self, stream: Iterator[VideoFrame]) -> Iterator[Timed]:
        """The picker asks for the next frame only when all that the last one gave is in the spool."""
        clock, asked = StreamClock(), 0.0
        # Over HTTP, FFmpeg makes up a frame's stamp if the camera gives none.
        has_stamps = self._url.startswith("rtsp")
        for frame in stream:
            if self._feed.stopping.is_set():
                return
            if not asked:  # from here on only frames move the time on, since a stall may deliver them late
                self._feed.progress = self._progress(asked := time.time())
            arrived = datetime.now(self._zone)
            taken = clock.time_of(frame.picture.time if has_stamps else None, asked, arrived.timestamp())
            yield Timed(arrived, frame, taken)
            self._feed.progress, asked = self._progress(taken), time.time()

    def _progress(self, known_until: float | None) -> Progress:
        in_view = list(map(self._recorder.record, self._picker.in_view()))
        return Progress(known_until, in_view, list(map(self._recorder.key, self._picker.held())))

    def _keep(self, passage: Passage[Timed]) -> None:
        records = list(map(self._recorder.record, (passage, *self._picker.in_view())))
        for timed in (view.frame for view in passage.best):
            label = Label(
                receipt=self._recorder.receipt_of(timed),
                name=self._name(timed),
                passage=records[0].name,
                taken_at=timed.arrived,
                passages=records,
            )
            self._feed.put(label, timed.frame.jpeg())
        if not passage.best:
            self._feed.put_passages(records)

    def _preview(self, timed: Timed) -> Array:
        self._feed.heard(timed.frame.jpeg)
        return timed.frame.preview()

    def _name(self, timed: Timed) -> str:
        return f"{self._feed.name}/{timed.arrived.isoformat(timespec='microseconds')}"
