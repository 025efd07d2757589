"""Pairs of keypoints vote for the turn that takes one face onto another."""

import numpy as np

from endgrain.basics.arrays import Array

BINS = 36
"""Of turns. Set by hand: narrower ones hold less chance, but perspective scatters true votes over more."""
SPILL = 0.7
"""What a vote gives to each bin beside its own. Set by hand."""
LEAST_LIKENESS = 0.35
"""A pair of keypoints that is less alike has no vote. Set by hand."""

_SHARING = np.eye(BINS) + SPILL * (np.roll(np.eye(BINS), 1, axis=0) + np.roll(np.eye(BINS), -1, axis=0))


def _tally(bins: Array, weights: Array) -> Array:
    """Each bin's votes, shared with the bins beside it, above the level of the other turns."""
    return np.asarray(np.bincount(bins, weights, BINS) @ (_SHARING - _SHARING.mean()))


def best_turns(ours: Array, theirs: Array, weights: Array, count: int) -> list[tuple[float, complex]]:
    """The strongest turns, each as its lead and a unit complex number.

    A lead is a turn's votes over the root of all that were cast, as chance's share grows by that root.
    """
    angles = np.angle(theirs * ours.conj())
    bins = np.floor(angles * BINS / (2 * np.pi)).astype(int) % BINS
    votes = _tally(bins, weights) / np.sqrt(weights.sum() + 1e-9)
    found = []
    for _ in range(count):
        peak = int(votes.argmax())
        near = (bins - peak + 1) % BINS < 3
        turn = np.exp(1j * np.angle(weights[near] @ np.exp(1j * angles[near])))
        found.append((float(votes[peak]), complex(turn)))
        votes[np.arange(peak - 2, peak + 3) % BINS] = -np.inf
    return found


def likenesses(ours: Array, theirs: Array) -> Array:
    """(N, M): 1 less half the squared distance, which is the cosine for plain descriptors."""
    ours = np.c_[ours, 1 - np.vecdot(ours, ours) / 2, np.ones(len(ours), np.float32)]
    theirs = np.c_[theirs, np.ones(len(theirs), np.float32), -np.vecdot(theirs, theirs) / 2]
    return np.asarray(ours @ theirs.T)


def where(chosen: Array) -> tuple[Array, Array]:
    """Rows and columns, as `np.nonzero` gives them but several times sooner."""
    rows, columns = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
    return rows, columns


def strongest(levels: Array, share: float) -> Array:
    """The rows of this share of each level's keypoints. A template lists the strongest first."""
    by_level = (np.flatnonzero(levels == level) for level in range(levels.max(initial=0) + 1))
    return np.concatenate([rows[: round(share * len(rows))] for rows in by_level])


def weight(likeness: Array) -> Array:
    return np.asarray(np.square(np.maximum(likeness - LEAST_LIKENESS, 0)))
