"""The protocol of Wimmer et al.: folds that share no log, and the mean of their equal error rates."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Protocol

import numpy as np

from endgrain.basics.errors import EndgrainError
from endgrain.evaluation.rates import Rate, equal_error_rate

Pair = tuple[int, int]
Scorer = Callable[[list[int], list[Pair]], Sequence[float]]
"""May learn from the first list's rows, and then scores the pairs. Higher is more alike."""


class OfAnEnd(Protocol):
    @property
    def log(self) -> str: ...
    @property
    def end(self) -> str: ...


def split_by_log(photos: Sequence[OfAnEnd], folds: int) -> list[list[int]]:
    """Each fold's rows. Both ends of a log are in one fold."""
    logs = sorted({photo.log for photo in photos})
    if len(logs) < 2 * folds:
        raise EndgrainError(f"{folds} folds need {2 * folds} logs or more, and there are {len(logs)}.")
    fold_of = dict(zip(logs, np.random.default_rng(0).permutation(len(logs)) % folds, strict=True))
    return [[row for row, photo in enumerate(photos) if fold_of[photo.log] == fold] for fold in range(folds)]


def pairs_within(photos: Sequence[OfAnEnd], rows: list[int], most: int) -> tuple[list[Pair], list[Pair]]:
    """Genuine and impostor pairs, or a seeded draw of `most` of each. A log's two ends are never paired."""
    genuine, impostor = [], []
    for first, second in combinations(rows, 2):
        if photos[first].log != photos[second].log:
            impostor.append((first, second))
        elif photos[first].end == photos[second].end:
            genuine.append((first, second))
    rng = np.random.default_rng(0)

    def drawn(pairs: list[Pair]) -> list[Pair]:
        return [pairs[at] for at in sorted(rng.permutation(len(pairs))[:most])]

    return drawn(genuine), drawn(impostor)


def fold_rates(photos: Sequence[OfAnEnd], folds: int, most: int, scorer: Scorer) -> Iterator[Rate]:
    for number, rows in enumerate(split_by_log(photos, folds), 1):
        genuine, impostor = pairs_within(photos, rows, most)
        if not genuine:
            raise EndgrainError(f"No log of fold {number} has two photos of one end.")
        scores = np.array(scorer(sorted(set(range(len(photos))) - set(rows)), genuine + impostor))
        rate = equal_error_rate(scores[: len(genuine)], scores[len(genuine) :])
        assert rate is not None
        yield rate
