"""What stands out from a fixed camera's empty scene."""

from dataclasses import dataclass

import cv2
import numpy as np

from endgrain.basics.arrays import Array

CONTRAST = 16
"""Levels by which a pixel must differ, in any channel."""
STILL_SHARE = 0.005
"""A frame in which no more than this has changed shows the same as the one before."""
MOST_TRUST = 40
DISTRUST = 0.2
"""So the scene is remembered wherever it shows in more than one frame of six."""
RESTING_LEVELS, RESTING_WINDOW = 1.5, (9, 9)
"""A place is at rest if its pixels have changed by less than this on average. Moving wood changes more."""
MOVED_SHARE = 0.04
"""Rest is judged each time so much of the view has changed, so that a slow log has moved some way too."""
KNOWN_SHARE = 0.9
SMALLEST_RADIUS = 0.08
"""As a share of the frame's shorter side."""
FILLS_THE_FRAME = 0.3
MOST_DISCS = 8


@dataclass(frozen=True)
class Disc:
    centre: complex
    radius: float

    def holds(self, point: complex) -> bool:
        return abs(point - self.centre) < self.radius

    def touches_edge(self, shape: tuple[int, ...]) -> bool:
        x, y = self.centre.real, self.centre.imag
        return min(x + 1, y + 1, shape[1] - x, shape[0] - y) < self.radius + 1


class Background:
    """Each pixel keeps the colour that it has shown most often of late.

    What it has shown at rest comes first. Or a log in the first frame would stay part of the scene for ever,
    since every later log confirms its colour.
    """

    def __init__(self, first: Array) -> None:
        self.shape = first.shape
        self._empty, self._previous = first.astype(np.float32), first.astype(np.float32)
        self._trust = np.ones(first.shape[:2], np.float32)
        self._rests = np.zeros(first.shape[:2], np.float32)
        """How often each pixel has shown its colour at rest, while something else moved."""
        self._has_rested, self._judged = self._rests > 0, self._previous

    def is_known(self, disc: Disc) -> bool:
        """Whether the scene behind it had been seen at rest, before the latest frame."""
        x, y, reach = int(disc.centre.real), int(disc.centre.imag), int(disc.radius / 2)
        return bool(
            self._has_rested[y - reach : y + reach + 1, x - reach : x + reach + 1].mean() > KNOWN_SHARE
        )

    def discs(self, thumbnail: Array) -> list[Disc] | None:
        """The round things in a frame, largest first. None if nothing has moved.

        Nothing is learnt from such a frame, so a log on a stopped line never becomes part of the scene.
        """
        frame = thumbnail.astype(np.float32)
        if _differs(frame, self._previous).mean() <= STILL_SHARE:
            return None
        at_rest, self._previous = self._at_rest(frame), frame
        exposure = float(np.median((frame[::4, ::4] + 1) / (self._empty[::4, ::4] + 1)))
        other = min((_differs(frame, self._empty * gain) for gain in (1, exposure)), key=np.count_nonzero)
        self._trust = np.where(other, self._trust - DISTRUST, np.minimum(self._trust + 1, MOST_TRUST))
        self._has_rested = self._rests > 0
        is_uncovered = at_rest & other & ~self._has_rested
        is_forgotten = (self._trust <= 0) & ~self._has_rested
        votes = at_rest * np.where(other & ~is_uncovered, -DISTRUST, 1)
        self._rests = np.clip(self._rests + votes, 0, MOST_TRUST).astype(np.float32)
        pace = np.where(is_uncovered | is_forgotten, 1, np.where(other, 0, 0.1)).astype(np.float32)
        self._empty += pace[..., None] * (frame - self._empty)
        self._trust = np.maximum(self._trust, 0)
        return _inscribed(other)

    def _at_rest(self, frame: Array) -> Array:
        changed = _differs(frame, self._judged)
        if changed.mean() < MOVED_SHARE:
            return np.zeros_like(changed)
        change, self._judged = frame[..., 1] - self._judged[..., 1], frame
        in_detail = np.abs(change - cv2.blur(change, RESTING_WINDOW))  # a flicker is no movement
        return np.asarray((cv2.blur(in_detail, RESTING_WINDOW) < RESTING_LEVELS) & ~changed)


def _differs(first: Array, second: Array) -> Array:
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    return np.asarray(np.maximum(np.maximum(red, green), blue) > CONTRAST)


def _inscribed(shown: Array) -> list[Disc]:
    """The largest circles that fit, which tells touching logs apart."""
    mask = cv2.morphologyEx(shown.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(mask, outlines, -1, 1, cv2.FILLED)
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    is_peak = (depth >= cv2.dilate(depth, np.ones((7, 7), np.uint8))) & (
        depth >= SMALLEST_RADIUS * min(mask.shape)
    )
    rows, columns = np.nonzero(is_peak)
    found: list[Disc] = []
    for place in np.argsort(-depth[rows, columns], kind="stable"):
        disc = Disc(complex(columns[place], rows[place]), float(depth[rows[place], columns[place]]))
        if not any(abs(disc.centre - larger.centre) < larger.radius + disc.radius / 2 for larger in found):
            found.append(disc)
    return [disc for disc in found if not _is_mostly_outside(disc, mask)][:MOST_DISCS]


def _is_mostly_outside(disc: Disc, mask: Array) -> bool:
    """A log that is just coming or going meets the frame's edge along far more than its disc's width."""
    if disc.radius > FILLS_THE_FRAME * min(mask.shape):
        return False
    x, y = int(disc.centre.real), int(disc.centre.imag)
    edges = [(x, mask[:, 0], y), (y, mask[0], x)]
    edges += [(mask.shape[1] - 1 - x, mask[:, -1], y), (mask.shape[0] - 1 - y, mask[-1], x)]
    for distance, edge, foot in edges:
        gaps = np.flatnonzero(np.pad(edge, 1) == 0) - 1
        if distance < disc.radius + 2 and gaps[gaps >= foot][0] - gaps[gaps <= foot][-1] > 3 * disc.radius:
            return True
    return False
