"""A matcher's part of the gallery, in volumes. A full one never changes, and an old one leaves memory."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from endgrain.matcher.saved import remove_stale, resume_gallery, save_gallery
from endgrain.matcher.stored import Stored
from endgrain.matching.gallery import Gallery
from endgrain.matching.method import Method, Rankings, Scope
from endgrain.matching.search import merged
from endgrain.vision.process import give_back_memory

VOLUME_FACES = 100_000
"""Most of a search's cost is by the volume, not by the face."""
PAGE = 100
SAVE_EVERY = 4000


class Part(NamedTuple):
    """Of every `of` positions, it holds the one with this number."""

    number: int
    of: int


class Query(NamedTuple):
    opened: Any
    scope: Scope


class Ranked(NamedTuple):
    settled: Rankings
    young: Rankings
    """Of a volume that is under half full, whose few faces share its stray votes."""


class StillLoading(Exception):
    """A large index loads over many tasks, so that none meets its time limit."""


def folder_of(root: Path, part: Part, volume: int) -> Path:
    return root / f"part-{part.number}-of-{part.of}-volume-{volume + 1}"


class Volume:
    def __init__(self, stored: Stored, method: Method[Any], positions: range, folder: Path) -> None:
        self.positions, self.gallery, self._folder = positions, Gallery(method), folder
        saved = resume_gallery(self.gallery, positions, folder, stored.fingerprint)
        self.is_loading = self.is_unsaved = False
        self._held = self._saved = positions.index(saved) + 1 if saved else 0
        if 0 < self._held < len(positions):
            self._repack()

    def catch_up(self, stored: Stored, below: int, deadline: float) -> None:
        wanted = len(range(self.positions.start, min(below, self.positions.stop), self.positions.step))
        while self._held < wanted:
            page = self.positions[self._held : min(self._held + PAGE, wanted)]
            for row in stored.page(page):
                self.gallery.add(row.position, bytes(row.data))
            self._held += len(page)
            self.is_loading = self._held < wanted
            if self.is_loading and time.monotonic() > deadline:
                raise StillLoading
        is_full = self._held == len(self.positions)
        if self._held - self._saved >= (1 if is_full else SAVE_EVERY):
            last = self.positions[self._held - 1]
            self.is_unsaved = not save_gallery(self.gallery, last, self._folder, stored.fingerprint)
            self._saved = self._held
            self._repack()

    def _repack(self) -> None:
        """With room for the faces until the next save."""
        for index in self.gallery.indexes.values():
            index.repack(min(SAVE_EVERY, len(self.positions) - self._held) / self._held)
            give_back_memory()


class Volumes:
    def __init__(self, method: Method[Any], part: Part, folder: Path) -> None:
        self._method, self._part, self._folder = method, part, folder
        self._span = VOLUME_FACES * part.of
        self._in_memory: dict[int, Volume] = {}

    def rank(
        self, stored: Stored, queries: Mapping[int, Query], first_live: int, seconds: float
    ) -> dict[int, Ranked]:
        positions = range(*max(query.scope for query in queries.values()))
        pieces = [
            {key: gallery.rank(*query) for key, query in queries.items()}
            for gallery in self.covering(stored, positions, first_live, seconds)
        ]
        is_young = (positions.stop - 2) % self._span < self._span / 2
        groups = (pieces[:-1], pieces[-1:]) if is_young else (pieces, [])
        return {key: Ranked(*(merged(piece[key] for piece in group) for group in groups)) for key in queries}

    def covering(
        self, stored: Stored, positions: range, first_live: int, seconds: float
    ) -> Iterator[Gallery]:
        """One at a time, so that those before `first_live` are never in memory together."""
        deadline = time.monotonic() + seconds
        for number in range(self._number(positions.start), self._number(positions.stop - 1) + 1):
            self._volume(stored, number).catch_up(stored, positions.stop, deadline)
            yield self._in_memory[number].gallery
            self._drop_before(self._number(first_live))

    def _number(self, position: int) -> int:
        return (position - 1) // self._span

    def _volume(self, stored: Stored, number: int) -> Volume:
        if not self._in_memory:
            remove_stale(self._folder, self._part.of, stored.fingerprint)
        if number not in self._in_memory:
            own = range(number * self._span + self._part.number, (number + 1) * self._span + 1, self._part.of)
            folder = folder_of(self._folder, self._part, number)
            self._in_memory[number] = Volume(stored, self._method, own, folder)
        return self._in_memory[number]

    def _drop_before(self, live: int) -> None:
        for number, volume in list(self._in_memory.items()):
            if number < live and not volume.is_loading and not volume.is_unsaved:
                del self._in_memory[number]
