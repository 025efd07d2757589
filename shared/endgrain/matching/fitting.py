"""Fits a calibration to the agreements of different logs."""

from collections.abc import Collection
from math import log, log10, sqrt

import numpy as np

from endgrain.errors import EndgrainError
from endgrain.matching.calibration import Calibration, Tail
from endgrain.matching.method import Agreements
from endgrain.matching.trial import Trial

FEWEST_PAIRS = 1000
TAIL_SHARE = 0.01
SMALLEST_TAIL = 50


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
    count = max(SMALLEST_TAIL, round(TAIL_SHARE * len(impostors)))
    tails = {}
    for basis in sorted({basis for agreements in impostors for basis in agreements}):
        start, *beyond = np.sort([agreements.get(basis, 0) for agreements in impostors])[-count - 1 :]
        excess = max(float(np.mean(beyond) - start), 1e-3) * (1 + 2 / sqrt(count))  # two standard errors up
        tails[basis] = Tail(
            start=max(start, 1e-3), rarity=log10(len(impostors) / count), decade=excess * log(10)
        )
    return Calibration(tails=tails, pairs=len(impostors))
