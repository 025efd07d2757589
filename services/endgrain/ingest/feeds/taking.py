"""From one of a camera's files to what goes into its spool."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple
from uuid import UUID

from endgrain.basics.dates import zone_named
from endgrain.basics.domain import Stage
from endgrain.basics.text import storable
from endgrain.imaging.decode import CHECK_SIDE, UnreadablePhoto, check_length, decode
from endgrain.imaging.metadata import Capture
from endgrain.imaging.passing import PREVIEW_SIDE, Passage, Picker
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import FoundFile, WatchedPlace
from endgrain.ingest.feeds.spool import Label
from endgrain.ingest.feeds.writing import Writing
from endgrain.ingest.receipts import receipt_for
from endgrain.ingest.videos import is_video, kept_frames
from endgrain.queues.steps import Urgency

ABANDONED_SECONDS = 10.0
"""A file that has not changed for so long is no longer being written."""
VIDEO_SETTLE_SECONDS = 2
BURST_GAP_SECONDS = 1


class Still(NamedTuple):
    entry: FoundFile
    data: bytes


class Taker:
    def __init__(self, feed: Feed, place: WatchedPlace, urgency: Urgency, writing: Writing) -> None:
        self._feed, self._place, self._urgency = feed, place, urgency
        self._picker = Picker[Still](feed.camera.frames_per_log)
        self._ready: list[Passage[Still]] = []
        self._undecided: set[UUID] = set()
        self._last_still = time.monotonic()
        self.dropped: set[UUID] = set()
        """Files that are dealt with and have no photo of their own."""
        self.grown: dict[str, tuple[FoundFile, UUID]] = {}
        """Of those, the ones whose photo was taken before a trailer was added, with that photo's receipt."""
        self._writing = writing

    def receipt(self, entry: FoundFile) -> UUID:
        return receipt_for(self._feed.name, *entry)

    def take(self, entry: FoundFile, unchanged_seconds: float) -> bool:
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

    def _take_video(self, entry: FoundFile) -> bool:
        with self._place.open(entry.name) as file:
            for name, passage, data, stated in kept_frames(
                file, entry.name, self._feed.camera.frames_per_log
            ):
                fallback = replace(stated, time=stated.time or self._dated(entry).time)
                self._put(receipt_for(self.receipt(entry), name), name, data, passage, fallback)
                self._feed.heard(partial(bytes, data))
                if self._feed.stopping.is_set():
                    return False
        self.dropped.add(self.receipt(entry))
        return True

    def _take_still(self, entry: FoundFile, is_abandoned: bool) -> bool:
        check_length(entry.size)
        if self._writing.is_held(entry) and not is_abandoned:
            return False
        with self._place.open(entry.name) as file:
            has_holes = self._place.has_holes(file)
            data = file.read(entry.size)
        if self._place.now(entry.name) != entry:
            return False
        if not self._writing.is_whole(entry, data, has_holes, is_abandoned):
            return False
        if (first := self._writing.shorter_state(entry, data)) is not None:
            self.grown[entry.name] = entry, self.receipt(first)
            self.dropped.add(self.receipt(entry))
            return True
        burst = self._feed.camera.burst
        picture = decode(data, PREVIEW_SIDE if burst else CHECK_SIDE)
        self._feed.heard(partial(bytes, data))
        if burst:
            self._keep([])  # what a full disk left over goes first
            self._last_still = time.monotonic()
            self._undecided.add(self.receipt(entry))
            self._keep(self._picker.see(Still(entry, data), picture.pixels))
        else:
            self._put(self.receipt(entry), entry.name, data, fallback=self._dated(entry))
        self._writing.note_taken(entry, data)
        return True

    def _dated(self, entry: FoundFile) -> Capture:
        """A forest photo that was copied here days later must not seem to be taken after the mill's."""
        camera = self._feed.camera
        with suppress(OverflowError, ValueError):
            written = datetime.fromtimestamp(entry.modified, zone_named(camera.time_zone))
            is_named_for_it = f"{written:%Y%m%d}" in re.sub(r"\D", "", entry.name)
            if camera.stage is not Stage.FOREST or camera.latitude is not None or is_named_for_it:
                return Capture(written)
        return Capture()

    def _keep(self, passages: list[Passage[Still]]) -> None:
        self._ready += passages
        while self._ready:
            for entry, data in self._ready[0].best:
                first = self._ready[0].first.entry
                passage = f"{first.name}@{first.modified:.3f}"
                self._put(self.receipt(entry), entry.name, data, passage, self._dated(entry))
                self._undecided.discard(self.receipt(entry))
            del self._ready[0]
        if not self._picker.is_holding:
            self.dropped |= self._undecided
            self._undecided.clear()

    def _put(
        self,
        receipt: UUID,
        name: str,
        data: bytes,
        passage: str | None = None,
        fallback: Capture | None = None,
        refusal: str | None = None,
    ) -> None:
        shown, passage = (text and storable(f"{self._feed.name}/{text}") for text in (name, passage))
        label = Label(
            receipt=receipt,
            name=shown or "",
            urgency=self._urgency,
            passage=passage,
            fallback=fallback,
            refusal=refusal,
        )
        self._feed.put(label, data)
