"""Sharing a declared volume among the logs that it is for. No volume is made or lost."""

from collections.abc import Sequence
from typing import NamedTuple

MOST_UNCOUNTED_M3 = 3.0
"""Where papers give no count, a few photographed logs must not stand for a whole load."""


class Sharer(NamedTuple):
    size: float
    """Of its face, against the others'. Only the ratios count."""
    most_m3: float | None = None
    """What it can hold, if it was measured."""


def share_out(
    volume_m3: float, seen: Sequence[Sharer], unseen: int | None, is_counted: bool = True
) -> tuple[list[float], float]:
    """Each seen log's share, and what is left. `unseen` counts logs of average size, if that is known."""
    if not seen or volume_m3 <= 0:
        return [0.0] * len(seen), max(volume_m3, 0)
    average = volume_m3 / (len(seen) + (unseen or 0))
    mean_size = sum(each.size for each in seen) / len(seen)
    shares = []
    for each in seen:
        limit = each.most_m3 or (MOST_UNCOUNTED_M3 * each.size / mean_size if not is_counted else volume_m3)
        shares.append(round(min(average * each.size / mean_size, limit), 6))
    left = round(volume_m3 - sum(shares), 6)
    if abs(left) <= 1e-6 * len(seen):  # only rounding
        largest = shares.index(max(shares))
        shares[largest], left = round(shares[largest] + left, 6), 0.0
    return shares, left
