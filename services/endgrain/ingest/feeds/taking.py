"""From one of a camera's files to what goes into its spool."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple
from uuid import UUID, uuid4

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
from endgrain.ingest.passages import FrameRecord, PassageRecord, Recorder
from endgrain.ingest.receipts import receipt_for
from endgrain.ingest.videos import is_video, passages_in
from endgrain.queues.steps import Urgency

ABANDONED_SECONDS = 10.0
"""A file that has not changed for so long is no longer being written."""
VIDEO_SETTLE_SECONDS = 2
BURST_GAP_SECONDS = 1


class Still(NamedTuple):
    entry: FoundFile
    data: bytes
    taken: float


class Taker:
    def __init__(self, feed: Feed, place: WatchedPlace, urgency: Urgency, writing: Writing) -> None:
        self._feed, self._place, self._urgency = feed, place, urgency
        self._picker = Picker[Still](feed.camera.frames_per_log, lambda still: still.taken)
        self._recorder = Recorder[Still](
            uuid4(),
            lambda still: f"{feed.name}/{still.entry.name}@{still.entry.modified:.3f}",
            lambda still: self.receipt(still.entry),
        )
        self._ready: list[Passage[Still]] = []
        self._undecided: set[UUID] = set()
        self._last_still: float | None = None
        self.dropped: set[UUID] = set()
        """Files that are dealt with and have no photo of their own."""
        self.grown: dict[str, tuple[FoundFile, UUID]] = {}
        """Of those, the ones whose photo was taken before a trailer was added, with that photo's receipt."""
        self._writing = writing

    def receipt(self, entry: FoundFile) -> UUID:
        return receipt_for(self._feed.name, *entry)

    def in_view(self) -> list[PassageRecord]:
        """With those that a full disk has kept out of the spool."""
        waiting = (replace(passage, best=()) for passage in self._ready)
        return list(map(self._recorder.record, (*waiting, *self._picker.in_view())))

    def held(self) -> list[UUID]:
        return list(map(self._recorder.key, (*(each.number for each in self._ready), *self._picker.held())))

    def is_video(self, entry: FoundFile) -> bool:
        return self._feed.camera.video is not None or is_video(entry.name)

    def take(self, entry: FoundFile, taken: float, unchanged_seconds: float) -> bool:
        """False if it may still be being written. `taken` is its Unix time, by this machine's clock."""
        camera, as_video = self._feed.camera, self.is_video(entry)
        if unchanged_seconds < max(camera.settle_seconds, VIDEO_SETTLE_SECONDS if as_video else 0):
            return False
        is_abandoned = unchanged_seconds >= ABANDONED_SECONDS
        try:
            return self._take_video(entry) if as_video else self._take_still(entry, taken, is_abandoned)
        except FileNotFoundError:
            return False  # it was renamed, and comes again under its new name
        except UnreadablePhoto as error:
            if is_abandoned:
                alone = [] if as_video else [self._alone(entry, taken)]
                self._put(self.receipt(entry), entry.name, b"", alone, refusal=storable(str(error)))
            return is_abandoned

    def rest(self) -> None:
        """No file is waiting, so a burst may be over."""
        if self._last_still is not None and time.monotonic() - self._last_still > BURST_GAP_SECONDS:
            self._keep([])  # what a full disk left over goes first
            self._keep(self._picker.flush())
            self._last_still = None

    def _take_video(self, entry: FoundFile) -> bool:
        feed, receipt = self._feed, self.receipt(entry)
        with self._place.open(entry.name) as file:
            for passages, frames in passages_in(
                file, entry.name, receipt, feed.camera.frames_per_log, f"{feed.name}/"
            ):
                for name, own, data, stated in frames:
                    fallback = replace(stated, time=stated.time or self._dated(entry).time)
                    self._put(own, name, data, passages, fallback)
                    feed.heard(partial(bytes, data))
                if not frames:
                    feed.put_passages(passages, self._urgency)
                if feed.stopping.is_set():
                    return False
        self.dropped.add(self.receipt(entry))
        return True

    def _take_still(self, entry: FoundFile, taken: float, is_abandoned: bool) -> bool:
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
            self._keep(self._picker.see(Still(entry, data, taken), picture.pixels))
        else:
            self._put(self.receipt(entry), entry.name, data, [self._alone(entry, taken)], self._dated(entry))
        self._writing.note_taken(entry, data)
        return True

    def _alone(self, entry: FoundFile, taken: float) -> PassageRecord:
        receipt = self.receipt(entry)
        return PassageRecord(key=receipt, span=(taken, taken), frames=[FrameRecord(receipt=receipt)])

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
            passage = self._ready[0]
            records = [self._recorder.record(passage), *self.in_view()[1:]]
            for entry, data, _ in (view.frame for view in passage.best):
                self._put(self.receipt(entry), entry.name, data, records, self._dated(entry))
                self._undecided.discard(self.receipt(entry))
            if not passage.best:
                self._feed.put_passages(records, self._urgency)
            del self._ready[0]
        if not self._picker.is_holding:
            self.dropped |= self._undecided
            self._undecided.clear()

    def _put(
        self,
        receipt: UUID,
        name: str,
        data: bytes,
        passages: Sequence[PassageRecord],
        fallback: Capture | None = None,
        refusal: str | None = None,
    ) -> None:
        label = Label(
            receipt=receipt,
            name=storable(f"{self._feed.name}/{name}"),
            urgency=self._urgency,
            passage=passages[0].name if passages else None,
            passages=list(passages),
            fallback=fallback,
            refusal=refusal,
        )
        self._feed.put(label, data)
