"""A matcher's part of the gallery, in blocks. A full one never changes, and is mapped from its file."""

import time
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, NamedTuple

from endgrain.matcher.archive import Archive
from endgrain.matcher.saved import is_current, place_of, remove_stale, resume_gallery, save_gallery
from endgrain.matcher.stored import Stored
from endgrain.matching.gallery import Gallery, rank
from endgrain.matching.method import KeyRange, Method, Rankings
from endgrain.vision.process import give_back_memory

BLOCK_FACES = 20_000
"""The open block is in the matcher's own memory, so this bounds it."""
PAGE = 100
SAVE_EVERY = 4000


class Part(NamedTuple):
    """Of every `of` positions, it holds the one with this number."""

    number: int
    of: int


class StillLoading(Exception):
    """A large index loads over many tasks, so that none meets its time limit."""


def folder_of(root: Path, part: Part, block: int) -> Path:
    return root / f"part-{part.number}-of-{part.of}-block-{block + 1}"


class Block:
    def __init__(
        self, stored: Stored, method: Method[Any], positions: range, folder: Path, archive: Archive
    ) -> None:
        self.positions, self.gallery = positions, Gallery(method)
        self._folder, self._archive = folder, archive
        self._fetching: Future[None] | None = None
        self.is_loading = self.is_unsaved = False
        self._held = self._saved = 0
        self._resume(stored)

    def catch_up(self, stored: Stored, below: int, deadline: float) -> None:
        wanted = len(range(self.positions.start, min(below, self.positions.stop), self.positions.step))
        if wanted == len(self.positions) and wanted - self._held >= min(wanted, SAVE_EVERY):
            self._fetch(stored, deadline)
        while self._held < wanted:
            page = self.positions[self._held : min(self._held + PAGE, wanted)]
            for row in stored.page(page):
                self.gallery.add(row.position, bytes(row.data))
            self._held += len(page)
            self.is_loading = self._held < wanted
            if self.is_loading and time.monotonic() > deadline:
                raise StillLoading
        if self._held - self._saved >= (1 if self._held == len(self.positions) else SAVE_EVERY):
            self._saved = self._held
            self.is_unsaved = not (
                save_gallery(self.gallery, self._place(stored, self._held)) and self._resume(stored)
            )

    def _fetch(self, stored: Stored, deadline: float) -> None:
        if self._fetching is None:
            self._fetching = self._archive.fetch(
                self._place(stored, len(self.positions)), self.gallery.indexes
            )
        self.is_loading = not wait([self._fetching], max(0, deadline - time.monotonic())).done
        if self.is_loading:
            raise StillLoading
        if self._place(stored, len(self.positions)).exists():
            self._resume(stored)

    def _resume(self, stored: Stored) -> bool:
        """From the block's file, which another matcher in this home may have written."""
        onward = self.positions[max(0, self._held - 1) :]
        if (saved := resume_gallery(self.gallery, onward, self._folder, stored.fingerprint)) is None:
            return False
        self._held = self._saved = self.positions.index(saved) + 1
        give_back_memory()
        if self._held == len(self.positions):
            self._archive.keep(self._place(stored, self._held))
        return True

    def _place(self, stored: Stored, count: int) -> Path:
        return place_of(self._folder, self.positions[count - 1], stored.fingerprint)


class Blocks:
    def __init__(self, method: Method[Any], part: Part, folder: Path, archive: Archive) -> None:
        self._method, self._part, self._folder, self._archive = method, part, folder, archive
        self._span = BLOCK_FACES * part.of
        self._open: dict[int, Block] = {}

    def rank(self, stored: Stored, query: Any, scope: KeyRange, first_live: int, seconds: float) -> Rankings:
        return rank(self.covering(stored, range(scope.first, scope.below), first_live, seconds), query, scope)

    def covering(self, stored: Stored, positions: range, first_live: int, seconds: float) -> list[Gallery]:
        """Those before `first_live` are closed once the caller is done with them."""
        deadline, galleries = time.monotonic() + seconds, []
        for number in range(self._number(positions.start), self._number(positions.stop - 1) + 1):
            self._block(stored, number).catch_up(stored, positions.stop, deadline)
            galleries.append(self._open[number].gallery)
        self._drop_before(self._number(first_live))
        return galleries

    def _number(self, position: int) -> int:
        return (position - 1) // self._span

    def _block(self, stored: Stored, number: int) -> Block:
        if not self._open:
            remove_stale(self._folder, self._part.of, stored.fingerprint)
            self._archive.remove_unless(lambda place: is_current(place, self._part.of, stored.fingerprint))
        if number not in self._open:
            own = range(number * self._span + self._part.number, (number + 1) * self._span + 1, self._part.of)
            folder = folder_of(self._folder, self._part, number)
            self._open[number] = Block(stored, self._method, own, folder, self._archive)
        return self._open[number]

    def _drop_before(self, live: int) -> None:
        for number, block in list(self._open.items()):
            if number < live and not block.is_loading and not block.is_unsaved:
                del self._open[number]
