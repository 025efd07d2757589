"""Fits a calibration to the agreements of different logs."""

from collections.abc import Collection
from math import log, log10, sqrt

import numpy as np
from scipy.special import gammainc

from endgrain.basics.errors import EndgrainError
from endgrain.matching.calibration import Calibration, Tail
from endgrain.matching.method import Agreements
from endgrain.matching.trial import Trial

FEWEST_PAIRS = 1000
"""About 50 logs give so many. Set by hand: fewer say too little of the tail."""
TAIL_SHARE = 0.01
SMALLEST_TAIL = 50
"""The tail is this share of the pairs, and at least so many. Set by hand: a shorter tail is nearer to the
scores that matter, but its slope is less sure."""
CAUTION = 2
"""Standard errors that are added to the tail's mean excess. Set by hand."""
WATCHED_PER_TAIL_PAIR = 10
"""The watch has few pairs at first, so its tail takes at most one in so many. Set by hand."""
FEWEST_WATCHED = 100
WATCHED_SCORES = (2, 3, 4)
ALLOWED_EXCESS = 2
"""From so many pairs on, these scores may come so many times as often as promised. Set by hand: higher scores
are too rare to count in a few thousand pairs."""
FALSE_ALARM = 1e-3
"""The chance that pairs which keep within `ALLOWED_EXCESS` times the promise seem not to. Set by hand."""


def impostor_agreements(trial: Trial, random_pairs: int) -> list[Agreements]:
    """Random pairs, and the look-alikes that searches pick, which make the fit more cautious."""
    trial.search()
    picked = [pair for pair in trial.searched if not trial.is_genuine(pair)]
    return list(
        trial.compare(list({*picked, *trial.impostor_pairs(random_pairs)}), "Different logs").values()
    )


def fit_calibration(impostors: Collection[Agreements]) -> Calibration:
    """An exponential tail, which falls more slowly than the bell curve that a sum over cells tends to."""
    if len(impostors) < FEWEST_PAIRS:
        raise EndgrainError(
            f"Calibration needs {FEWEST_PAIRS} pairs of faces from different logs, and has {len(impostors)}."
        )
    return _fitted(impostors, max(SMALLEST_TAIL, round(TAIL_SHARE * len(impostors))))


def kept_honest(calibration: Calibration, impostors: Collection[Agreements]) -> Calibration:
    """The same calibration, or a stricter one if these pairs score high more often than it promises."""
    scores = np.array([calibration.best(agreements) for agreements in impostors])
    if len(scores) < FEWEST_WATCHED or not any(
        # The Poisson chance of so many or more.
        gammainc((scores >= level).sum(), ALLOWED_EXCESS * len(scores) / 10**level) < FALSE_ALARM
        for level in WATCHED_SCORES
    ):
        return calibration
    return _fitted(impostors, min(SMALLEST_TAIL, len(scores) // WATCHED_PER_TAIL_PAIR)).no_looser_than(
        calibration
    )


def _fitted(impostors: Collection[Agreements], count: int) -> Calibration:
    tails = {}
    for basis in sorted({basis for agreements in impostors for basis in agreements}):
        start, *beyond = np.sort([agreements.get(basis, 0) for agreements in impostors])[-count - 1 :]
        excess = max(float(np.mean(beyond) - start), 1e-3) * (1 + CAUTION / sqrt(count))
        tails[basis] = Tail(
            start=max(start, 1e-3), rarity=log10(len(impostors) / count), decade=excess * log(10)
        )
    return Calibration(tails=tails, pairs=len(impostors))
