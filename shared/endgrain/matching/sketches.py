"""A face's strongest keypoints in six bytes each, which vote for its turn against a new face's.

Votes tell far more than a code of the same size, but take a hundred times as long to count.
"""

import numpy as np
from numba import types

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Basis
from endgrain.matching.kernels import count_bits, kernel, read_only, words_of
from endgrain.vision.codes import FARTHEST
from endgrain.vision.template import Features

KEPT = {Basis.SURFACE: (160, 192, 160), Basis.RINGS: (128,)}
"""Of each level's keypoints, strongest first. More find a few more poor views, but take room and time."""
ANGLES, BANDS = 64, 15
"""A keypoint is the signs of its descriptor, then one of so many angles, and then one of so many bands from
the centre. Its place in the sketch gives its level."""
NO_KEYPOINT = BANDS
"""The band of a place that is empty."""
SIGN_BITS, ANGLE_BITS = Features.WIDTH - 32, 6
"""In the last of its three 16-bit numbers."""
PARTNERS = 96
"""A keypoint is held against so many of the new face's, which are of its level and about as far out."""
HEAVY = 3
"""The larger half of a new descriptor's values count so many times as much as the others."""
RADIUS_COST, LEAST_LIKENESS = 5, 0.38
"""What a squared difference in radii takes off a likeness, and the likeness from which a pair has a vote."""
TURN_BLUR = 1.2
"""In angles. Perspective scatters a true pair's votes about so far."""

_FULL = Features.WIDTH // 2 * (1 + HEAVY)
_STEP = 2 / np.sqrt(Features.WIDTH * (Features.WIDTH // 2) * (1 + HEAVY**2))
"""What each unit of distance takes off the cosine of two descriptors."""
_TIE_BREAK = 1e-5 * np.arange(Features.WIDTH, dtype=np.float32)
"""Exactly half of a descriptor's values count as heavy, so of two equal ones the later counts as larger."""
_TOO_FAR = 2 * _FULL
_VOTES = np.square(np.maximum((_FULL / 2 - np.arange(2 * _TOO_FAR)) * _STEP - LEAST_LIKENESS, 0), dtype="f4")
_APART = (np.arange(ANGLES) - np.arange(ANGLES)[:, None] + ANGLES // 2) % ANGLES - ANGLES // 2
_BLUR = np.exp(-0.5 * np.square(_APART / TURN_BLUR), dtype=np.float32)
_MIDDLES = (np.arange(BANDS) + 0.5) * FARTHEST / BANDS


def sketch_of(features: Features, basis: Basis) -> Array:
    """(keypoints, 3) uint16"""
    low, high = _words(features.descriptors > 0)
    bands = np.minimum(np.abs(features.places) * BANDS / FARTHEST, BANDS - 1).astype(np.uint32)
    last = high | _angles(features) << SIGN_BITS | bands << (SIGN_BITS + ANGLE_BITS)
    packed, levels = np.c_[low & 0xFFFF, low >> 16, last], []
    for level, count in enumerate(KEPT[basis]):
        own = packed[features.levels == level][:count]
        levels.append(np.full((count, 3), NO_KEYPOINT << (SIGN_BITS + ANGLE_BITS), np.uint16))
        levels[-1][: len(own)] = own[
            np.argsort(own[:, 2], kind="stable")
        ]  # so a band's partners stay at hand
    return np.concatenate(levels)


class Ballot:
    """A new face. All its keypoints take part: on a weathered face the strongest are stains and cracks."""

    def __init__(self, features: Features, basis: Basis) -> None:
        radii = np.abs(features.places)
        sizes = np.abs(features.descriptors) + _TIE_BREAK
        is_heavy = sizes >= np.sort(sizes)[:, Features.WIDTH // 2, None]
        words = np.array([*_words(features.descriptors > 0), *_words(is_heavy)])
        self._partners = np.zeros((len(KEPT[basis]), BANDS + 1, 5, PARTNERS), np.uint32)
        self._partners[:, :, -1] = _TOO_FAR << ANGLE_BITS
        angles = _angles(features)
        for level, partners in enumerate(self._partners):
            own = np.flatnonzero(features.levels == level)
            costs = RADIUS_COST / _STEP * np.square(radii[own] - _MIDDLES[:, None])
            nearest = np.argsort(costs)[:, :PARTNERS]
            costs = np.minimum(np.take_along_axis(costs, nearest, 1).round(), _TOO_FAR).astype(np.uint32)
            chosen = partners[:BANDS, :, : nearest.shape[1]]
            chosen[:, :-1] = words[:, own[nearest]].swapaxes(0, 1)
            chosen[:, -1] = costs << ANGLE_BITS | angles[own[nearest]]
        self._levels = np.repeat(np.arange(len(KEPT[basis])), KEPT[basis])
        self._senses = 2 if basis is Basis.RINGS else 1

    def __call__(self, sketches: Array) -> Array:
        """Each sketch's votes for its best turn, above the level of its others. Arcs also vote mirrored."""
        votes = np.zeros((len(sketches), 2, ANGLES), np.float32)
        _count(sketches, self._levels, self._partners, _VOTES, votes)
        blurred = votes[:, : self._senses].reshape(-1, ANGLES) @ (_BLUR - _BLUR.mean())
        return np.asarray(blurred.reshape(-1, self._senses * ANGLES).max(axis=1))


def _words(bits: Array) -> Array:
    padded = np.zeros((len(bits), 64), bool)
    padded[:, : Features.WIDTH] = bits
    return words_of(padded.ravel()).reshape(-1, 2).T


def _angles(features: Features) -> Array:
    return np.asarray(np.rint(np.angle(features.places) * ANGLES / (2 * np.pi)) % ANGLES, np.uint32)


@kernel(
    read_only(types.uint16, 3),
    read_only(types.int64, 1),
    read_only(types.uint32, 4),
    read_only(types.float32, 1),
    types.float32[:, :, ::1],
)
def _count(sketches: Array, levels: Array, partners: Array, by_distance: Array, votes: Array) -> None:
    """Each keypoint votes with its nearest partner, whose angle rides in the low bits of their distance."""
    for face, keypoint in np.ndindex(sketches.shape[:2]):
        last = sketches[face, keypoint, 2]
        band, angle = last >> (SIGN_BITS + ANGLE_BITS), (last >> SIGN_BITS) % ANGLES
        if band == NO_KEYPOINT:
            continue
        low = np.uint32(sketches[face, keypoint, 0] | sketches[face, keypoint, 1] << 16)
        high, own, nearest = (
            np.uint32(last % (1 << SIGN_BITS)),
            partners[levels[keypoint], band],
            np.int32(1 << 30),
        )
        for partner in range(PARTNERS):
            first, second = low ^ own[0, partner], high ^ own[1, partner]
            heavy = count_bits(first & own[2, partner]) + count_bits(second & own[3, partner])
            distance = count_bits(first) + count_bits(second) + (HEAVY - 1) * heavy
            nearest = min(nearest, np.int32((distance << ANGLE_BITS) + own[4, partner]))
        vote = by_distance[nearest >> ANGLE_BITS]
        votes[face, 0, (angle - nearest) % ANGLES] += vote
        votes[face, 1, (angle + nearest) % ANGLES] += vote
