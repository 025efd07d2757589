"""Telling from its bytes whether a camera has finished a file that already decodes.

Time cannot tell: a writer may pause for longer than a camera waits between two frames.
"""

import hashlib
from typing import NamedTuple, TypeVar

from endgrain.imaging.decode import UnreadablePhoto, require_whole
from endgrain.imaging.mending import JPEG_START, jpeg_length
from endgrain.ingest.feeds.places import FoundFile

Value = TypeVar("Value")

BLANK = bytes(1024)
REMEMBERED_FILES = 5000


class Beginning(NamedTuple):
    """The first bytes of one state of a file."""

    entry: FoundFile
    length: int
    digest: bytes

    def begins(self, data: bytes) -> bool:
        return _digest(data, self.length) == self.digest


class Writing:
    """One camera's latest files, by name."""

    def __init__(self) -> None:
        self._taken: dict[str, Beginning] = {}
        self._held: dict[str, Beginning] = {}
        self._ending_in_black: dict[str, None] = {}

    def is_held(self, entry: FoundFile) -> bool:
        """Whether this very state has been found unfinished, so that it need not be read again."""
        return (held := self._held.get(entry.name)) is not None and held.entry == entry

    def is_whole(self, entry: FoundFile, data: bytes, has_holes: bool, is_abandoned: bool) -> bool:
        """Windows sizes a file before it fills it, and most formats decode from zeros without complaint."""
        require_whole(data)
        if has_holes and BLANK in data:
            if is_abandoned:
                raise UnreadablePhoto("parts of the file were never written")
        elif is_abandoned or data.startswith(JPEG_START) or not self._may_be_unfilled(entry, data):
            self._held.pop(entry.name, None)
            return True
        _remember(self._held, entry.name, _beginning(entry, data, len(data.rstrip(b"\0"))))
        return False

    def shorter_state(self, entry: FoundFile, data: bytes) -> FoundFile | None:
        """The state in which this photo was taken, if it has only grown since, as by a phone's clip."""
        taken = self._taken.get(entry.name)
        return taken.entry if taken and taken.entry.size < entry.size and taken.begins(data) else None

    def note_taken(self, entry: FoundFile, data: bytes) -> None:
        if length := jpeg_length(data) if data.startswith(JPEG_START) else len(data):
            _remember(self._taken, entry.name, _beginning(entry, data, length))

    def _may_be_unfilled(self, entry: FoundFile, data: bytes) -> bool:
        """A camera that overwrites one name cannot be kept waiting because its backdrop is black."""
        if not data.endswith(BLANK):
            return False
        if (held := self._held.get(entry.name)) and not held.begins(data):
            _remember(self._ending_in_black, entry.name, None)
        return entry.name not in self._ending_in_black


def _beginning(entry: FoundFile, data: bytes, length: int) -> Beginning:
    return Beginning(entry, length, _digest(data, length))


def _digest(data: bytes, length: int) -> bytes:
    return hashlib.sha256(memoryview(data)[:length]).digest()


def _remember(files: dict[str, Value], name: str, value: Value) -> None:
    files.pop(name, None)
    files[name] = value
    if len(files) > REMEMBERED_FILES:
        del files[next(iter(files))]
