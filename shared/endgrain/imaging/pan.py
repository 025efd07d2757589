"""Picks overlapping, sharp frames while a pile moves through the view, as in a video along it.

A pile is told from single logs on a line by moving from edge to edge, with no gap.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.imaging.foreground import CONTRAST

Frame = TypeVar("Frame")

EARLIEST, LATEST = 0.22, 0.36
"""The next frame is the sharpest between these shares of a view. So a face of 0.6 views is whole in one."""
NEARLY_THERE = 0.03
"""A view that has moved less than this shows nothing new."""
BLURRED = 0.7
"""A frame with less than this share of its neighbour's sharpness."""
STEP_PIXELS = 3.0
"""Movement is judged once it amounts to this much of the thumbnail, so that a slow pan counts too."""
GRID_PIXELS = 10
LEAST_POINTS = 12
NEW_SHARE = 0.02
LEAST_ABREAST = 3
"""How many points must move in every line of the grid that lies across their way."""


@dataclass(frozen=True)
class _Candidate(Generic[Frame]):
    frame: Frame
    place: Array
    sharpness: float


class Pan(Generic[Frame]):
    def __init__(self, first: Frame, thumbnail: Array, preview: Array) -> None:
        self.first = first
        self.is_under_way = False
        self._anchor = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
        self._view = np.array(thumbnail.shape[1::-1])
        self._lines = [np.arange(GRID_PIXELS / 2, side, GRID_PIXELS) for side in self._view]
        self._grid = np.array([(x, y) for x in self._lines[0] for y in self._lines[1]], np.float32)
        self._place = self._filled_at = np.zeros(2)
        """In views, across and down."""
        self._kept = _Candidate(first, self._place, _sharpness(preview))
        self._best: _Candidate[Frame] | None = None
        self._last: list[_Candidate[Frame]] = []

    @property
    def is_holding(self) -> bool:
        return bool(self._last)

    @property
    def has_just_begun(self) -> bool:
        """The view is still nearly that of the first frame."""
        return float(np.abs(self._place).max()) < EARLIEST / 2

    @property
    def has_bettered_first(self) -> bool:
        """A sharper frame of almost the same view has been given out."""
        return (
            self._kept.frame is not self.first and float(np.abs(self._kept.place).max()) <= 2 * NEARLY_THERE
        )

    def see(self, frame: Frame, thumbnail: Array, preview: Array) -> list[Frame]:
        grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
        start, flow = self._flow(grey)
        lengths = np.linalg.norm(flow, axis=1)
        fast = float(np.sort(lengths)[-LEAST_POINTS]) if len(flow) >= LEAST_POINTS else None
        if fast is None or (self.is_under_way and fast < STEP_PIXELS and self._shows_something_new(grey)):
            self._anchor, was_under_way, self.is_under_way = grey, self.is_under_way, False
            return [*self.flush(), frame] if was_under_way else []
        if fast < STEP_PIXELS:
            return (
                self._offer(_Candidate(frame, self._place, _sharpness(preview))) if self.is_under_way else []
            )
        moved = lengths > fast / 2  # what lies far behind the pile moves more slowly
        shift = np.median(flow[moved], axis=0)
        self._anchor, self._place = grey, self._place + shift / self._view
        was_under_way = self.is_under_way
        if self._reaches_across(start[moved], shift):
            self._filled_at, self.is_under_way = self._place, True
        elif np.abs(self._place - self._filled_at).max() > 1:  # the pile's end has left the view
            self.is_under_way = False
            return self.flush()
        if not self.is_under_way:
            return []
        seen = _Candidate(frame, self._place, _sharpness(preview))
        if was_under_way or self._travel(seen.place) < EARLIEST / 2:
            return self._offer(seen)
        self._kept = seen
        return [frame]

    def flush(self) -> list[Frame]:
        """The view at the end of the pan and, if that is blurred, the last sharp one."""
        last, self._last, self._best = self._last, [], None
        self._kept = last[-1] if last else self._kept
        return [each.frame for each in last]

    def _offer(self, seen: _Candidate[Frame]) -> list[Frame]:
        due = None
        if self._travel(seen.place) > LATEST:
            due = self._best or seen
        elif self._travel(seen.place) < EARLIEST / 2:  # it has turned back, or can better a blurred frame
            due = self._best or (seen if BLURRED * seen.sharpness > self._kept.sharpness else None)
        if due:
            self._kept, self._best = due, None
        if self._travel(seen.place) >= EARLIEST and (
            self._best is None or seen.sharpness > self._best.sharpness
        ):
            self._best = seen
        if due or self._travel(seen.place) <= NEARLY_THERE:
            self._last = []
        if self._travel(seen.place) > NEARLY_THERE:
            sharper = [each for each in self._last[:1] if BLURRED * each.sharpness > seen.sharpness]
            self._last = [*sharper, seen]
        return [due.frame] if due else []

    def _travel(self, place: Array) -> float:
        return float(np.abs(place - self._kept.place).max())

    def _shows_something_new(self, grey: Array) -> bool:
        """More than a step could explain, as when a camera is triggered by the next log."""
        reach = np.ones((2 * int(STEP_PIXELS) + 1,) * 2, np.uint8)
        low, high = (each(self._anchor, reach).astype(int) for each in (cv2.erode, cv2.dilate))
        return bool(((grey < low - CONTRAST) | (grey > high + CONTRAST)).mean() > NEW_SHARE)

    def _reaches_across(self, moved: Array, shift: Array) -> bool:
        axis = int(np.abs(shift).argmax())
        ends = np.array([self._lines[axis], self._lines[axis] + shift[axis]])
        in_view = (abs(ends - self._view[axis] / 2) < self._view[axis] / 2 - GRID_PIXELS).all(axis=0)
        abreast = (moved[:, axis, None] == self._lines[axis][in_view]).sum(axis=0)
        return bool(in_view.any() and (abreast >= LEAST_ABREAST).all())

    def _flow(self, grey: Array) -> tuple[Array, Array]:
        """The points that can be followed there and back, and how far each has moved."""
        start, window = self._grid, (9, 9)
        if not len(start):
            return start.reshape(0, 2), start.reshape(0, 2)
        there, found, _ = cv2.calcOpticalFlowPyrLK(self._anchor, grey, start, start.copy(), winSize=window)
        back, returned, _ = cv2.calcOpticalFlowPyrLK(grey, self._anchor, there, there.copy(), winSize=window)
        sure = (found.ravel() > 0) & (returned.ravel() > 0) & (np.linalg.norm(back - start, axis=1) < 0.5)
        return start[sure], (there - start)[sure]


def _sharpness(preview: Array) -> float:
    return float(np.abs(cv2.Laplacian(np.ascontiguousarray(preview[..., 1]), cv2.CV_16S)).mean())
