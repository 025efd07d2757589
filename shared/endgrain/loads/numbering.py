"""The numbers that faces have in the answer's picture."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import median

Polygon = Sequence[Sequence[int]]


def reading_order(polygons: Sequence[Polygon]) -> list[int]:
    """Each face's number, from 1: row by row from the top, so that a person finds it."""
    if not polygons:
        return []
    spans = [[(min(axis), max(axis)) for axis in zip(*polygon, strict=True)] for polygon in polygons]
    xs, ys = ([(span[axis][0] + span[axis][1]) / 2 for span in spans] for axis in (0, 1))
    row_height = max(1, median(bottom - top for _, (top, bottom) in spans))
    top = min(ys) - row_height / 4
    order = sorted(range(len(spans)), key=lambda place: ((ys[place] - top) // row_height, xs[place]))
    numbers = {place: number for number, place in enumerate(order, 1)}
    return [numbers[place] for place in range(len(spans))]


def in_runs(numbers: Iterable[int]) -> str:
    """Such as `1-4, 7, 8`."""
    runs = groupby(enumerate(sorted(numbers)), lambda each: each[1] - each[0])
    lists = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in lists)
