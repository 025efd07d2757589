"""Reading a camera's stream."""

from datetime import datetime
from itertools import takewhile

from endgrain.basics.arrays import Array
from endgrain.basics.dates import zone_named
from endgrain.basics.errors import EndgrainError
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.imaging.passing import Picker
from endgrain.imaging.video import VideoFrame, video_frames
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.spool import Label
from endgrain.ingest.receipts import receipt_for

Timed = tuple[datetime, VideoFrame]


class StreamReader:
    def __init__(self, feed: Feed, url: str) -> None:
        self._feed, self._url = feed, url
        self._zone = zone_named(feed.camera.time_zone)
        self._picker = Picker[Timed](feed.camera.frames_per_log)  # outlives a connection, as a log may

    def read(self) -> None:
        """For as long as one connection lasts."""
        stream = video_frames(self._url, self._feed.camera.ca_file)
        frames = takewhile(lambda _: not self._feed.stopping.is_set(), stream)
        timed = ((datetime.now(self._zone), frame) for frame in frames)
        try:
            for passage in self._picker.pick(timed, self._preview):
                for moment, frame in passage.best:
                    name, first = self._name(moment), self._name(passage.first[0])
                    label = Label(receipt=receipt_for(name), name=name, passage=first, taken_at=moment)
                    self._feed.put(label, frame.jpeg())
        except UnreadablePhoto as error:
            raise EndgrainError(f"The stream is down: {error}.") from None

    def _preview(self, timed: Timed) -> Array:
        self._feed.heard(timed[1].jpeg)
        return timed[1].preview()

    def _name(self, moment: datetime) -> str:
        return f"{self._feed.name}/{moment.isoformat(timespec='microseconds')}"
