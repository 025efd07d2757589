"""Counting the logs in several photos, each log once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from endgrain.loads.overlap import PileView, overlaps

Place = tuple[int, int]
"""A photo, and a face in it."""


@dataclass(frozen=True)
class Count:
    logs: list[list[Place]]
    """The faces of each log."""
    at_least: int
    """Less than their number if photos that were not lined up may show the same unidentified logs."""


def count_logs(layouts: Sequence[PileView]) -> Count:
    """Faces are of one log when they are linked, or lie in the same place in photos that overlap."""
    named = {(photo, face): log for photo, each in enumerate(layouts) for face, log in enumerate(each.logs)}
    logs, views = DisjointSet(named), DisjointSet(range(len(layouts)))
    first_seen: dict[str, Place] = {}
    for place, log in named.items():
        if log is not None:
            logs.merge(first_seen.setdefault(log, place), place)
    for first, second, pairs in overlaps(layouts):
        views.merge(first, second)
        for ours, theirs in pairs.tolist():
            one, other = logs.subset((first, ours)), logs.subset((second, theirs))
            if not {photo for photo, _ in one} & {photo for photo, _ in other}:
                logs.merge((first, ours), (second, theirs))
    found = sorted(sorted(each) for each in logs.subsets())
    by_view = Counter(view for each in found for view in {views[photo] for photo, _ in each})
    identified = sum(any(named[place] for place in each) for each in found)
    return Count(found, max(identified, *by_view.values(), 0))
