"""Finds the few faces worth verifying. Codes pick some hundreds out of all, and their sketches rank those."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.matching.method import RANKED, Index, KeyRange, Ranking
from endgrain.matching.scanning import TILE, WORDS, Scan, signs_of
from endgrain.matching.sketches import KEPT, Ballot, sketch_of
from endgrain.vision.coders import codes_of
from endgrain.vision.codes import WAVES
from endgrain.vision.process import in_threads
from endgrain.vision.template import Template

FORMAT = "1"
"""Names a saved index. Change it with the coders, the sketches or the layout, so that none is misread."""
PICKED = 512
"""So many codes have their sketches read. A gallery of this size therefore loses nothing by its codes."""
FLIPPED_WAVES, FLIPPED_PICKED = 4, 8
"""A flipped copy keeps nearly all its spots, so a part of its code finds it."""

_codes = lru_cache(16)(codes_of)
"""A face is coded to be searched for, and soon again to be added."""


class CodeIndex(Index[Template]):
    """One basis's codes and sketches. A face has a row for each of its `keypoint_sets`."""

    def __init__(self, basis: Basis) -> None:
        self._basis = basis
        self._table = self._empty(0)
        self._count = 0

    def add(self, key: int, template: Template) -> None:
        sets = template.keypoint_sets(self._basis)
        for code, features in zip(_codes(template, self._basis), sets, strict=True):
            self.append(key, signs_of(code), sketch_of(features, self._basis))

    def append(self, key: int, signs: Array, sketch: Array) -> None:
        if self._count == len(self._table["keys"]) or not self._table.flags.writeable:
            self._table = self._copied(self._count + self._count // 4 + 1)
        row = self._count
        self._table["keys"][row], self._table["sketches"][row] = key, sketch
        self._table["codes"][row // TILE, ..., row % TILE] = signs
        self._count = self._table["count"] = row + 1

    @classmethod
    def rank(cls, pieces: Sequence[Self], template: Template, scope: KeyRange) -> Ranking:
        """By each face's votes, under the guesses at whole faces that give most."""
        votes: Ranking = {}
        for scan, ballot, count in _queries(template, pieces[0]._basis):
            keys, sketches = cls._picked(pieces, scan, scope, count)
            for key, own in zip(keys.tolist(), ballot(sketches).tolist(), strict=True):
                votes[key] = max(own, votes.get(key, own))
        return dict(sorted(sorted(votes.items()), key=itemgetter(1), reverse=True)[:RANKED])

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            np.save(file, self._copied(self._count))

    def map(self, path: Path) -> None:
        """Raises `ValueError` for a file that is not whole. Only the sketches that are picked get read."""
        table = np.lib.format.open_memmap(path, "r")
        self._table, self._count = np.asarray(table), int(table["count"])

    @classmethod
    def _picked(cls, pieces: Sequence[Self], scan: Scan, scope: KeyRange, count: int) -> tuple[Array, Array]:
        """The keys and the sketches of the likeliest rows in all the pieces."""
        found = in_threads(lambda piece: piece._likeliest(scan, scope, count), pieces)
        owners = np.repeat(np.arange(len(pieces)), [len(rows) for rows, _ in found])
        rows, likenesses = map(np.concatenate, zip(*found, strict=True))
        best = _highest(likenesses, count)
        by_piece = [(piece._table, rows[best[owners[best] == n]]) for n, piece in enumerate(pieces)]
        keys, sketches = ([table[part][own] for table, own in by_piece] for part in ("keys", "sketches"))
        return np.concatenate(keys), np.concatenate(sketches)

    def _likeliest(self, scan: Scan, scope: KeyRange, count: int) -> tuple[Array, Array]:
        keys = self._table["keys"][: self._count]
        first, end = np.searchsorted(keys, (scope.first, scope.below))
        rows = first + np.flatnonzero(~np.isin(keys[first:end], scope.hidden))
        likenesses = scan(self._table["codes"][first // TILE : -(-end // TILE)])[rows - first // TILE * TILE]
        best = _highest(likenesses, count)
        return rows[best], likenesses[best]

    def _empty(self, rows: int) -> Array:
        """One record, so that a file holds its own layout. Rows that are not yet used take no memory."""
        tiles = max(1, -(-rows // TILE))
        layout = [
            ("codes", "<u4", (tiles, WAVES[self._basis], 2, WORDS, TILE)),
            ("keys", "<i8", (tiles * TILE,)),
            ("sketches", "<u2", (tiles * TILE, sum(KEPT[self._basis]), 3)),
            ("count", "<i8"),
        ]
        return np.zeros((), layout)

    def _copied(self, rows: int) -> Array:
        table, tiles = self._empty(rows), -(-self._count // TILE)
        for part, length in (("codes", tiles), ("keys", self._count), ("sketches", self._count)):
            table[part][:length] = self._table[part][:length]
        table["count"] = self._count
        return table


def _queries(template: Template, basis: Basis) -> Iterator[tuple[Scan, Ballot, int]]:
    """Each with the number of rows that it picks."""
    for code, features in zip(_codes(template, basis), template.keypoint_sets(basis), strict=True):
        yield Scan(code, mirror_too=basis is Basis.RINGS), Ballot(features, basis), PICKED
    if basis is Basis.SURFACE:
        flipped = template.mirrored_surface()
        for code, spots in zip(codes_of(flipped, basis), flipped.keypoint_sets(basis), strict=True):
            yield Scan(code[:FLIPPED_WAVES], mirror_too=False), Ballot(spots, basis), FLIPPED_PICKED


def _highest(values: Array, count: int) -> Array:
    return np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
