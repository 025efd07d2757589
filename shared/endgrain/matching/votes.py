"""Pairs of keypoints vote for the turn that takes one face onto another."""

import numpy as np

from endgrain.arrays import Array

BINS = 36


def turn_bins(ours: Array, theirs: Array) -> Array:
    return np.asarray(np.floor(np.angle(theirs * ours.conj()) * BINS / (2 * np.pi)).astype(int) % BINS)


def tally(rows: Array, bins: Array, weights: Array, count: int) -> Array:
    """(count, BINS) votes, each shared with the bins beside it, above the level of the row's other turns."""
    votes = np.bincount(rows * BINS + bins, weights, count * BINS).reshape(count, BINS)
    votes = votes + 0.7 * (np.roll(votes, 1, axis=1) + np.roll(votes, -1, axis=1))
    return np.asarray(votes - votes.mean(axis=1, keepdims=True))


def best_turns(ours: Array, theirs: Array, weights: Array, count: int) -> list[tuple[float, complex]]:
    """The strongest turns, as their votes and a unit complex number."""
    votes = tally(np.zeros(len(ours), int), turn_bins(ours, theirs), weights, 1)[0]
    turns = np.exp(1j * np.angle(theirs * ours.conj()))
    found = []
    for _ in range(count):
        peak = int(votes.argmax())
        near = np.abs(np.angle(turns * np.exp(-2j * np.pi * (peak + 0.5) / BINS))) < 3 * np.pi / BINS
        found.append((float(votes[peak]), complex(np.exp(1j * np.angle(weights[near] @ turns[near])))))
        votes[np.arange(peak - 2, peak + 3) % BINS] = -np.inf
    return found


def likenesses(ours: Array, theirs: Array) -> Array:
    """(N, M): 1 less half the squared distance, which is the cosine for plain descriptors."""
    ours = np.c_[ours, 1 - np.square(ours).sum(axis=1) / 2, np.ones(len(ours), np.float32)]
    theirs = np.c_[theirs, np.ones(len(theirs), np.float32), -np.square(theirs).sum(axis=1) / 2]
    return np.asarray(ours @ theirs.T)


def where(chosen: Array) -> tuple[Array, Array]:
    """Rows and columns, as `np.nonzero` gives them but several times sooner."""
    rows, columns = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
    return rows, columns


def weight(likeness: Array) -> Array:
    return np.asarray(np.square(np.maximum(likeness - 0.35, 0)))
