"""Finds the few faces worth verifying. Codes pick some hundreds out of all, and their sketches rank those."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import Self

import numpy as np

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.matching.method import Index, KeyRange, Ranking, likeliest_first
from endgrain.matching.scanning import TILE, WORDS, Scan, signs_of
from endgrain.matching.sketches import KEPT, Ballot, sketch_of
from endgrain.vision.coders import codes_of
from endgrain.vision.codes import WAVES
from endgrain.vision.process import in_threads
from endgrain.vision.template import Template

FORMAT = "1"
"""Names a saved index. Change it with the coders, the sketches, the layout or a block's size."""
PICKED = 512
"""So many codes have their sketches read. A gallery of this size therefore loses nothing by its codes."""
CODE_VOTES = 0.06
"""The votes that a standard deviation of likeness between two codes is worth."""
FLIPPED_WAVES, FLIPPED_PICKED = 4, 8
"""A flipped copy keeps nearly all its spots, so a part of its code finds it."""

_codes = lru_cache(16)(codes_of)
"""A face is coded to be searched for, and soon again to be added."""


class CodeIndex(Index[Template]):
    """One basis's codes and sketches. A face has a row for each of its `keypoint_sets`."""

    def __init__(self, basis: Basis) -> None:
        self._basis = basis
        self._table: Array = np.zeros((), self._layout(0))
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
        """By each face's votes and its code together, under the guesses at whole faces that give most."""
        strengths: Ranking = {}
        among = None if scope.among is None else np.array(scope.among, np.int64)
        in_scope = [(each._table, rows) for each in pieces if len(rows := each._rows(scope, among))]
        for scan, ballot, count in _queries(template, pieces[0]._basis) if in_scope else ():
            keys, sketches, likenesses = _picked(in_scope, scan, count)
            found = ballot(sketches) + CODE_VOTES * likenesses
            for key, own in zip(keys.tolist(), found.tolist(), strict=True):
                strengths[key] = max(own, strengths.get(key, own))
        return likeliest_first(strengths)

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            np.save(file, self._copied(self._count))

    def map(self, path: Path) -> None:
        """Raises `ValueError` for a file that is not whole. Only the sketches that are picked get read."""
        try:
            table = np.asarray(np.lib.format.open_memmap(path, "r"))
            keys, count = table["keys"], int(table["count"])
        except (LookupError, SyntaxError, TokenError, TypeError) as error:
            raise ValueError(f"{path} has a damaged header.") from error
        if table.dtype != self._layout(count) or keys[count:].any() or (np.diff(keys[:count]) < 0).any():
            raise ValueError(f"{path} is damaged, or has another layout.")
        self._table, self._count = table, count

    def _rows(self, scope: KeyRange, among: Array | None) -> Array:
        keys = self._table["keys"][: self._count]
        rows = np.arange(*np.searchsorted(keys, (scope.first, scope.below)))
        if among is not None and len(rows):
            own = among[(among >= keys[rows[0]]) & (among <= keys[rows[-1]])]
            rows = rows[np.isin(keys[rows], own)] if len(own) else own
        return rows[~np.isin(keys[rows], scope.hidden)] if scope.hidden else rows

    def _layout(self, rows: int) -> np.dtype[np.void]:
        """One record holds all, so that a file describes itself."""
        tiles = max(1, -(-rows // TILE))
        return np.dtype(
            [
                ("codes", "<u4", (tiles, WAVES[self._basis], 2, WORDS, TILE)),
                ("keys", "<i8", (tiles * TILE,)),
                ("sketches", "<u2", (tiles * TILE, sum(KEPT[self._basis]), 3)),
                ("count", "<i8"),
            ]
        )

    def _copied(self, rows: int) -> Array:
        table, tiles = np.zeros((), self._layout(rows)), -(-self._count // TILE)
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


def _picked(pieces: Sequence[tuple[Array, Array]], scan: Scan, count: int) -> tuple[Array, Array, Array]:
    """The keys, sketches and likenesses of the likeliest rows, from each piece's table and its rows."""

    def likeliest(piece: tuple[Array, Array]) -> tuple[Array, Array]:
        table, rows = piece
        likenesses = scan(table["codes"], rows)
        best = _highest(likenesses, count)
        return rows[best], likenesses[best]

    found = in_threads(likeliest, pieces)
    owners = np.repeat(np.arange(len(pieces)), [len(rows) for rows, _ in found])
    rows, likenesses = map(np.concatenate, zip(*found, strict=True))
    best = np.sort(_highest(likenesses, count))
    by_piece = [(pieces[owner][0], rows[best[owners[best] == owner]]) for owner in np.unique(owners[best])]
    keys, sketches = ([table[part][own] for table, own in by_piece] for part in ("keys", "sketches"))
    return np.concatenate(keys), np.concatenate(sketches), likenesses[best]


def _highest(values: Array, count: int) -> Array:
    return np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
