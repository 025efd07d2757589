"""Taking each finished file from a camera's folder or bucket, once."""

import time
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase
from pathlib import Path
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.errors import EndgrainError
from endgrain.db.tables import sifted_files
from endgrain.imaging.decode import is_photo_name
from endgrain.ingest.feeds.clocks import FileClock
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import FoundFile, WatchedPlace
from endgrain.ingest.feeds.progress import Progress
from endgrain.ingest.feeds.taking import ABANDONED_SECONDS, VIDEO_SETTLE_SECONDS, Taker
from endgrain.ingest.feeds.writing import Writing
from endgrain.ingest.files import is_hidden
from endgrain.ingest.receipts import on_record
from endgrain.ingest.videos import is_video
from endgrain.queues.steps import Urgency

UNFINISHED_NAMES = ("*_tmp.*", "*.tmp.*", "*.part.*", "~*")
AT_ONCE = 1000
LIVE_AT_ONCE = 200
"""More new files than this are a backlog, as when a share comes back."""
LIVE_SECONDS = 600
"""A backlog's latest files are still live, as after a restart."""
OLD_FILES_AHEAD = 20
"""How many files of a backlog may be in the spool at a time."""


class FileState(Enum):
    UNCHECKED = auto()
    """It is part of a backlog, so it may have been taken before."""
    WANTED = auto()
    TAKEN = auto()
    CLOSED = auto()


UNTAKEN = (FileState.UNCHECKED, FileState.WANTED)


@dataclass(slots=True)
class Watched:
    entry: FoundFile
    since: float
    state: FileState
    urgency: Urgency
    taken: float
    """Its Unix time, by this machine's clock."""
    shows_from: float
    """The earliest time that it may show."""
    is_shut: bool = False
    """It could not be opened, which may last for ever."""


class Watcher:
    def __init__(self, feed: Feed, place: WatchedPlace) -> None:
        self._feed, self._place = feed, place
        writing = Writing()
        self._takers = {
            urgency: Taker(feed, place, urgency, writing) for urgency in (Urgency.CAMERA, Urgency.BULK)
        }
        self._files: dict[str, Watched] = {}
        self._has_listed = False
        self._listed_at = 0.0
        """When the last whole listing began. Any file that it lacked has come since."""
        self._clock = FileClock(feed.spool.folder / "clock")

    def look(self) -> None:
        """Postgres is asked last, so new files reach the spool during an outage too."""
        began = time.monotonic()
        errors = self._list()
        listing_seconds = time.monotonic() - began
        errors += self._take(Urgency.CAMERA, AT_ONCE, began)
        while not self._feed.stopping.is_set():
            errors += self._take(Urgency.BULK, OLD_FILES_AHEAD - len(self._feed.spool), began)
            self._feed.progress = self._progress()
            self._check_old_files()
            self._close_taken_files()
            if errors:
                raise errors[0]
            if time.monotonic() - began >= 4 * listing_seconds or listing_seconds < 0.05:
                return
            self._feed.stopping.wait(0.2)  # a huge folder is listed less often

    def _list(self) -> list[Exception]:
        files, new, errors = {}, [], list[Exception]()
        began = time.time()
        try:
            for entry in self._place.entries():
                known = self._files.get(entry.name)
                if known is not None and known.entry == entry:
                    files[entry.name] = known
                elif self._is_wanted(entry.name):
                    new.append(entry)
        except (OSError, EndgrainError) as error:
            files, errors = self._files, [error]
        is_backlog = not self._has_listed or len(new) > LIVE_AT_ONCE
        now = time.time()
        for place, entry in enumerate(sorted(new, key=lambda entry: entry.modified), -len(new)):
            taken = self._clock.time_of(entry.modified, self._listed_at, now)
            is_live = not is_backlog or (-place <= LIVE_AT_ONCE and now - taken < LIVE_SECONDS)
            state = FileState.UNCHECKED if is_backlog else FileState.WANTED
            urgency = Urgency.CAMERA if is_live else Urgency.BULK
            shows_from = self._video_start(entry) if self._takers[urgency].is_video(entry) else taken
            files[entry.name] = Watched(entry, time.monotonic(), state, urgency, taken, shows_from)
        self._files = files
        self._has_listed = True
        if all(isinstance(error, PermissionError) for error in errors):  # a closed subfolder may never open
            self._listed_at = began
        return errors

    def _video_start(self, entry: FoundFile) -> float:
        """One that grows is being recorded, from when it appeared. Any other may show any time before."""
        earlier = self._files.get(entry.name)
        if earlier is None or earlier.state not in UNTAKEN:
            return 0
        return earlier.shows_from or earlier.taken - VIDEO_SETTLE_SECONDS

    def _progress(self) -> Progress:
        live, old = self._takers[Urgency.CAMERA], self._takers[Urgency.BULK]
        untaken = [file for file in self._files.values() if file.state in UNTAKEN and not file.is_shut]
        backlog = [file.taken for file in self._files.values() if file.urgency is Urgency.BULK]
        return Progress(
            min([self._listed_at, *(file.shows_from for file in untaken if file.urgency is Urgency.CAMERA)]),
            live.in_view(),
            live.held(),
            max(backlog, default=None),
            bool(old.held()) or any(file.urgency is Urgency.BULK for file in untaken),
        )

    def _is_wanted(self, name: str) -> bool:
        path, camera = Path(name.lower()), self._feed.camera
        if camera.video is not None:
            return True
        patterns = (*UNFINISHED_NAMES, *map(str.lower, camera.ignore))
        is_ignored = any(fnmatchcase(text, each) for each in patterns for text in (path.name, str(path)))
        return (is_photo_name(path) or is_video(name)) and not is_ignored and not is_hidden(path.name)

    def _in(self, state: FileState) -> list[Watched]:
        found = (file for file in self._files.values() if file.state is state)
        return sorted(found, key=lambda file: (file.urgency, file.entry.modified, file.entry.name))

    def _take(self, urgency: Urgency, most: int, listed_at: float) -> list[Exception]:
        """One file's error does not hold up the others."""
        taker, errors = self._takers[urgency], list[Exception]()
        wanted = [file for file in self._in(FileState.WANTED) if file.urgency is urgency]
        for file in wanted:
            if most <= 0 or self._feed.stopping.is_set():
                break
            try:
                if taker.take(file.entry, file.taken, listed_at - file.since):
                    file.state, most = FileState.TAKEN, most - 1
            except (OSError, EndgrainError) as error:
                file.is_shut = isinstance(error, PermissionError)
                errors.append(error)
        if len(errors) == len(wanted):  # no file is left that could go on with a burst
            taker.rest()
        return errors

    def _receipt(self, file: Watched) -> UUID:
        return self._takers[file.urgency].receipt(file.entry)

    def _photo_receipt(self, file: Watched) -> UUID:
        grown, first = self._takers[file.urgency].grown.get(file.entry.name, (None, None))
        return first if grown == file.entry and first is not None else self._receipt(file)

    def _records(self, files: list[Watched]) -> tuple[dict[UUID, bool], set[UUID]]:
        """Which of them are photos, and which were sifted."""
        receipts = [self._receipt(file) for file in files]
        with self._feed.backend.database.connect() as connection:
            sifted = connection.scalars(select(sifted_files).where(sifted_files.c.receipt.in_(receipts)))
            return on_record(connection, list(map(self._photo_receipt, files))), set(sifted)

    def _check_old_files(self) -> None:
        if files := self._in(FileState.UNCHECKED)[:AT_ONCE]:
            known = set[UUID]().union(*self._records(files))
            for file in files:
                file.state = FileState.TAKEN if self._receipt(file) in known else FileState.WANTED

    def _close_taken_files(self) -> None:
        camera = self._feed.camera
        for taker in self._takers.values():
            if taker.dropped:
                with self._feed.backend.database.transaction() as connection:
                    rows = [{"receipt": receipt} for receipt in taker.dropped]
                    connection.execute(insert(sifted_files).on_conflict_do_nothing(), rows)
                taker.dropped.clear()
        taken = self._in(FileState.TAKEN)
        if not (camera.remove or camera.remove_dropped):
            for file in taken:
                self._close(file)
        # The wait is for a writer that fills a file in place, which may look finished before it is.
        elif files := [file for file in taken if time.monotonic() - file.since > ABANDONED_SECONDS][:AT_ONCE]:
            self._remove(files)

    def _remove(self, files: list[Watched]) -> None:
        camera, all_forwarded = self._feed.camera, len(self._feed.spool) == 0
        stored, sifted = self._records(files)
        for file in files:
            if (receipt := self._photo_receipt(file)) in stored:
                goes = camera.remove and stored[receipt]
            elif self._receipt(file) in sifted and all_forwarded:
                goes = camera.remove_dropped
            else:
                continue
            if goes and self._place.now(file.entry.name) == file.entry:
                self._place.remove(file.entry.name)
            self._close(file)

    def _close(self, file: Watched) -> None:
        file.state = FileState.CLOSED
        self._takers[file.urgency].grown.pop(file.entry.name, None)
