"""Holds one face's code against the signs of all the codes in a gallery, at every turn."""

from functools import cache

import numpy as np
from numba import types

from endgrain.basics.arrays import Array
from endgrain.matching.kernels import count_bits, kernel, read_only, words_of
from endgrain.vision.codes import WIDTH

WORDS = WIDTH // 32
TILE = 256
"""Codes are stored word by word for so many faces, so that the processor works on many at once."""
TURNS_PER_WAVE = 4
SURE = 0.55
"""The share of a query's values that count, largest first. For a bell curve, this loses least."""


def signs_of(code: Array) -> Array:
    """(waves, 2, WORDS)"""
    return words_of(code > 0)


@cache
def turn_weights(waves: int, mirror_too: bool) -> Array:
    """(turns, waves, 2, 2): what each dot product of a wave's two parts adds to the likeness at each turn."""
    count = TURNS_PER_WAVE * waves
    phases = 2 * np.pi * np.outer(np.arange(count), np.arange(1, waves + 1)) / count
    cos, sin = np.cos(phases), np.sin(phases)
    senses = [[[cos, sin], [-sin, cos]], [[cos, sin], [sin, -cos]]][: 1 + mirror_too]
    return np.concatenate(np.transpose(senses, (0, 3, 4, 1, 2)), dtype=np.float32)


class Scan:
    """A query, with an even number of waves. If the gallery has more, the others are not read."""

    def __init__(self, code: Array, mirror_too: bool) -> None:
        sizes, waves = np.abs(code), len(code)
        is_sure = sizes > np.partition(sizes, at := round((1 - SURE) * sizes.size), axis=None)[at]
        self._query = signs_of(code), words_of(is_sure), is_sure.sum(axis=2).astype(np.float32)
        half = turn_weights(waves, False)[: TURNS_PER_WAVE * waves // 2, :, 0]
        by_parity = [half[:, first::2].reshape(-1, waves) for first in (0, 1)]
        self._turns = np.array(by_parity / np.sqrt(max(1, is_sure.sum())), np.float32, order="C")
        self._senses = 1 + mirror_too

    def __call__(self, tiles: Array, rows: Array) -> Array:
        """The likeness of each of these rows at its best turn, in standard deviations of random signs.

        `tiles` is (tiles, waves, 2, WORDS, TILE). One is read whole if it holds any of the rows.
        """
        best, is_read = np.empty((len(tiles), TILE), np.float32), np.zeros(len(tiles), bool)
        is_read[rows // TILE] = True
        _scan(tiles, is_read, *self._query, self._turns, self._senses, best)
        return np.asarray(best.ravel()[rows])


@kernel(
    read_only(types.uint32, 5),
    read_only(types.boolean, 1),
    read_only(types.uint32, 3),
    read_only(types.uint32, 3),
    read_only(types.float32, 2),
    read_only(types.float32, 3),
    types.int64,
    types.float32[:, ::1],
)
def _scan(
    tiles: Array,
    is_read: Array,
    signs: Array,
    sure: Array,
    counts: Array,
    turns: Array,
    senses: int,
    best: Array,
) -> None:
    """The sums of `turn_weights`. Half a turn only flips the odd waves, so half of the turns give all."""
    waves, steps = len(signs), turns.shape[1]
    dots, parts = np.empty((waves, 2, 2, TILE), np.float32), np.empty((2, waves, TILE), np.float32)
    odd, even = np.empty((steps, TILE), np.float32), np.empty((steps, TILE), np.float32)
    highest = np.empty(TILE, np.float32)
    for tile in np.flatnonzero(is_read):
        for wave, ours, theirs in np.ndindex(waves, 2, 2):
            for face in range(TILE):
                unlike = np.int32(0)
                for word in range(WORDS):
                    different = tiles[tile, wave, theirs, word, face] ^ signs[wave, ours, word]
                    unlike = np.int32(unlike + count_bits(different & sure[wave, ours, word]))
                dots[wave, ours, theirs, face] = counts[wave, ours] - np.float32(2) * np.float32(unlike)
        highest[:] = 0
        for sense in range(senses):
            sign = np.float32(1 - 2 * sense)
            for wave in range(waves):
                parity, row = wave % 2, wave - wave % 2
                for face in range(TILE):
                    parts[parity, row, face] = dots[wave, 0, 0, face] + sign * dots[wave, 1, 1, face]
                    parts[parity, row + 1, face] = dots[wave, 0, 1, face] - sign * dots[wave, 1, 0, face]
            np.dot(turns[0], parts[0], odd)
            np.dot(turns[1], parts[1], even)
            for step in range(steps):
                for face in range(TILE):
                    highest[face] = max(highest[face], even[step, face] + abs(odd[step, face]))
        for face in range(TILE):
            best[tile, face] = highest[face]
