"""From one of a camera's files to what goes into its spool."""

import time
from typing import NamedTuple
from uuid import UUID

from endgrain.imaging.decode import CHECK_SIDE, UnreadablePhoto, check_length, decode
from endgrain.imaging.passing import PREVIEW_SIDE, Passage, Picker
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import Entry, Place
from endgrain.ingest.feeds.spool import Label
from endgrain.ingest.receipts import receipt_for
from endgrain.ingest.videos import is_video, kept_frames
from endgrain.queues.steps import Urgency
from endgrain.text import storable

ABANDONED_SECONDS = 10.0
"""A file that has not changed for so long is no longer being written."""
VIDEO_SETTLE_SECONDS = 2
BURST_GAP_SECONDS = 1


class Still(NamedTuple):
    entry: Entry
    data: bytes


class Taker:
    def __init__(self, feed: Feed, place: Place, urgency: Urgency) -> None:
        self._feed, self._place, self._urgency = feed, place, urgency
        self._picker = Picker[Still](feed.camera.frames_per_log)
        self._ready: list[Passage[Still]] = []
        self._undecided: set[UUID] = set()
        self._last_still = time.monotonic()
        self.dropped: set[UUID] = set()
        """Files that are dealt with and have no photo of their own."""

    def receipt(self, entry: Entry) -> UUID:
        return receipt_for(self._feed.name, *entry)

    def take(self, entry: Entry, unchanged_seconds: float) -> bool:
        """False if it may still be being written."""
        camera = self._feed.camera
        as_video = camera.video is not None or is_video(entry.name)
        if unchanged_seconds < max(camera.settle_seconds, VIDEO_SETTLE_SECONDS if as_video else 0):
            return False
        is_abandoned = unchanged_seconds >= ABANDONED_SECONDS
        try:
            return self._take_video(entry) if as_video else self._take_still(entry, is_abandoned)
        except FileNotFoundError:
            return False  # it was renamed, and comes again under its new name
        except UnreadablePhoto as error:
            if is_abandoned:
                self._put(self.receipt(entry), entry.name, b"", refusal=storable(str(error)))
            return is_abandoned

    def rest(self) -> None:
        """No file is waiting, so a burst may be over."""
        if time.monotonic() - self._last_still > BURST_GAP_SECONDS:
            self._keep(self._picker.flush())

    def _take_video(self, entry: Entry) -> bool:
        with self._place.open(entry.name) as file:
            for name, passage, data in kept_frames(file, entry.name, self._feed.camera.frames_per_log):
                self._put(receipt_for(self.receipt(entry), name), name, data, passage)
                self._feed.heard()
                if self._feed.stopping.is_set():
                    return False
        self.dropped.add(self.receipt(entry))
        return True

    def _take_still(self, entry: Entry, is_abandoned: bool) -> bool:
        check_length(entry.size)
        with self._place.open(entry.name) as file:
            data = file.read(entry.size)
        if self._place.now(entry.name) != entry or (_is_unfilled_jpeg(data) and not is_abandoned):
            return False
        burst = self._feed.camera.burst
        picture = decode(data, PREVIEW_SIDE if burst else CHECK_SIDE)
        self._feed.heard()
        if burst:
            self._keep([])  # what a full disk left over goes first
            self._last_still = time.monotonic()
            self._undecided.add(self.receipt(entry))
            self._keep(self._picker.see(Still(entry, data), picture.pixels))
        else:
            self._put(self.receipt(entry), entry.name, data)
        return True

    def _keep(self, passages: list[Passage[Still]]) -> None:
        self._ready += passages
        while self._ready:
            for entry, data in self._ready[0].best:
                first = self._ready[0].first.entry
                self._put(self.receipt(entry), entry.name, data, f"{first.name}@{first.modified:.3f}")
                self._undecided.discard(self.receipt(entry))
            del self._ready[0]
        if not self._picker.is_holding:
            self.dropped |= self._undecided
            self._undecided.clear()

    def _put(
        self, receipt: UUID, name: str, data: bytes, passage: str | None = None, refusal: str | None = None
    ) -> None:
        shown, passage = (text and storable(f"{self._feed.name}/{text}") for text in (name, passage))
        label = Label(
            receipt=receipt, name=shown or "", urgency=self._urgency, passage=passage, refusal=refusal
        )
        self._feed.spool.put(label, data)


def _is_unfilled_jpeg(data: bytes) -> bool:
    """Windows sizes a file before it fills it, and a JPEG decodes without complaint from the zeros."""
    written = data.rstrip(b"\0")
    return data.startswith(b"\xff\xd8") and len(written) < len(data) and not written.endswith(b"\xff\xd9")
