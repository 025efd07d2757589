"""Picks the best few frames of each log that passes a fixed camera, and of a pile that a camera passes.

A log is followed by its own texture, so when in doubt a frame starts a new passage and is kept.
Spare frames cost only time, because the matcher joins them; a dropped log could not be undone.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Generic, TypeVar

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.imaging.foreground import Background, Disc
from endgrain.imaging.pan import Pan

Frame = TypeVar("Frame")

PREVIEW_SIDE = 640
THUMBNAIL_SIDE = 160
SAME_TEXTURE = 0.6
"""The correlation above which two views show one log."""
LINGER_FRAMES = 25
"""After so many frames without a better one, a log's frames are given out though it is still in view."""
NEARLY_AS_GOOD = 0.7
OPENING_FRAMES = 12
LEARNING_FRAMES = 250
"""For up to so many changed frames, the place where a log stood in the first one may pass for a log."""
MOST_SLIP = 0.8
"""In radii. A disc that has slipped further from the texture first followed may be on another log."""
MOST_SPOTS = 500
AT_REST = 0.01
"""A centre that has moved by less than this share of the frame has not moved."""

Centre = tuple[float, float]
"""In shares of the frame's width and height."""
Spot = tuple[float, float, float]
"""A time, and a log's centre at that time."""


@dataclass(frozen=True)
class View(Generic[Frame]):
    frame: Frame
    merit: float = 0
    centre: Centre | None = None
    """Of the log. None in the first frame and in a pile's, where no log is followed."""


@dataclass(frozen=True)
class Passage(Generic[Frame]):
    """It is given out again, under the same number, when better frames come or when it ends after them."""

    number: int
    first: Frame
    """Where the log came into view. It names the passage."""
    best: tuple[View[Frame], ...] = ()
    """The frames to keep that have not been given out before."""
    abreast: int = 0
    """How many earlier passages have the same first frame."""
    follows: tuple[int, ...] = ()
    """The passages that were in view just before. One of them may be of the same log."""
    span: tuple[float, float] | None = None
    """When it was first and last seen, if the frames have times."""
    path: tuple[Spot, ...] = ()
    may_be_empty: bool = False
    """It began before the empty scene was sure, so it need not be a log."""

    def seen_at(self, time: float | None) -> "Passage[Frame]":
        if time is None:
            return self
        since, until = self.span or (time, time)
        return replace(self, span=(since, max(until, time)))


@dataclass
class _Track(Generic[Frame]):
    passage: Passage[Frame]
    disc: Disc
    texture: Array
    start: complex
    may_slip: bool
    """It began where the empty scene was not known, so its discs may be part log and part scene."""
    slip: complex = 0
    has_slipped: bool = False
    best: list[View[Frame]] = field(default_factory=list)
    path: deque[Spot] = field(default_factory=lambda: deque(maxlen=MOST_SPOTS))
    given: float = 0
    """The best merit among the frames already given out."""
    waited: int = 0

    def note(self, time: float | None, centre: Centre) -> None:
        self.passage = self.passage.seen_at(time)
        if not self.may_slip and abs(self.disc.centre - self.start) > self.disc.radius:
            self.passage = replace(self.passage, may_be_empty=False)
        if self.passage.span is not None:
            if len(self.path) > 1 and all(
                abs(complex(*self.path[back][1:]) - complex(*centre)) < AT_REST for back in (-1, -2)
            ):
                self.path.pop()
            self.path.append((self.passage.span[1], *centre))

    def so_far(self) -> Passage[Frame]:
        return replace(self.passage, path=tuple(self.path))

    def give(self) -> Passage[Frame]:
        best, self.best = self.best, []
        self.given = best[0].merit if best else self.given
        kept = tuple(view for view in best if view.merit >= NEARLY_AS_GOOD * self.given)
        return replace(self.so_far(), best=kept)


class Picker(Generic[Frame]):
    def __init__(
        self, frames_per_log: int, time_of: Callable[[Frame], float | None] = lambda _: None
    ) -> None:
        self._frames_per_log, self._time_of = frames_per_log, time_of
        self._scene: Background | None = None
        self._tracks: list[_Track[Frame]] = []
        self._pan: Pan[Frame] | None = None
        self._numbers = count()
        self._opening: Passage[Frame] | None = None
        """The first frame's passage, for as long as the view is still that frame's."""
        self._delayed: list[Passage[Frame]] = []
        self._changes = 0
        """How many frames have differed from the one before."""
        self._recent: dict[int, int] = {}
        """By passage, the count of changes when it was last in view."""

    @property
    def is_holding(self) -> bool:
        return any(track.best for track in self._tracks) or (self._pan is not None and self._pan.is_holding)

    def in_view(self) -> list[Passage[Frame]]:
        """Without their frames."""
        return [*filter(None, [self._opening]), *(track.so_far() for track in self._tracks)]

    def held(self) -> list[int]:
        """The passages that have frames to give."""
        waiting = [*self._delayed, *(track.passage for track in self._tracks if track.best)]
        return [passage.number for passage in waiting]

    def pick(self, frames: Iterable[Frame], preview: Callable[[Frame], Array]) -> Iterator[Passage[Frame]]:
        """If the frames end in an error, what was seen until then is still given out."""
        try:
            for number, frame in enumerate(frames):
                seen = self.see(frame, preview(frame))
                if number == 0 and len(seen) == 1 and self._pan is not None and self._pan.first is frame:
                    self._delayed, seen = seen, []  # a pan may give the same view sharper
                elif number >= OPENING_FRAMES or any(passage.best for passage in seen):
                    if self._pan is None or not self._pan.has_bettered_first:
                        seen = [*self._delayed, *seen]
                    self._delayed = []
                yield from seen
        except Exception:
            yield from self.flush()
            raise
        yield from self.flush()

    def see(self, frame: Frame, preview: Array) -> list[Passage[Frame]]:
        """`preview` is RGB, of about `PREVIEW_SIDE`."""
        scale = THUMBNAIL_SIDE / max(preview.shape[:2])
        size = [max(1, round(side * scale)) for side in preview.shape[1::-1]]
        thumbnail, time = cv2.resize(preview, size, interpolation=cv2.INTER_AREA), self._time_of(frame)
        if self._scene is None or self._pan is None or self._scene.shape != thumbnail.shape:
            ended, self._scene, self._tracks = self.flush(), Background(thumbnail), []
            self._pan, self._changes, self._recent = Pan(frame, thumbnail, preview), 0, {}
            self._opening = Passage(next(self._numbers), frame, may_be_empty=True).seen_at(time)
            self._recent[self._opening.number] = 0
            return [*ended, replace(self._opening, best=(View(frame),))]  # nothing says yet that it is empty
        discs, ended = self._scene.discs(thumbnail), []
        if discs is not None:
            ended = [*filter(None, [self._opening]), *self._of_pan(self._pan.see(frame, thumbnail, preview))]
            self._opening, self._changes = None, self._changes + 1
        elif self._opening is not None:
            self._opening = self._opening.seen_at(time)
        if self._pan.is_under_way:  # the discs are only pieces of the pile
            if self._pan.has_just_begun:
                self._tracks = []
        else:
            if discs is not None and (discs or self._tracks):
                detail = _detail(thumbnail)
                gone, self._tracks = self._follow(detail)
                ended += gone
                for disc in discs:
                    view = View(frame, _merit(disc, preview, scale, detail.shape), _centre(disc, size))
                    self._offer(self._track_of(disc, detail, frame), view)
                ended += [track.give() for track in self._tracks if track.has_slipped]
                self._tracks = [track for track in self._tracks if not track.has_slipped]
            for track in self._tracks:
                track.note(time, _centre(track.disc, size))
                self._recent[track.passage.number] = self._changes
        for track in self._tracks:
            track.waited += 1
            if track.waited > LINGER_FRAMES and track.best:
                ended.append(track.give())
        return ended

    def flush(self) -> list[Passage[Frame]]:
        delayed, self._delayed = self._delayed, []
        of_pan = self._of_pan(self._pan.flush()) if self._pan else []
        return [*delayed, *filter(None, [self._opening]), *of_pan, *(track.give() for track in self._tracks)]

    def _of_pan(self, frames: list[Frame]) -> list[Passage[Frame]]:
        """Each shows other logs. They have no times, since no one log is before the camera."""
        if self._pan is None:
            return []
        return [Passage(next(self._numbers), self._pan.first, (View(frame),)) for frame in frames]

    def _follow(self, detail: Array) -> tuple[list[Passage[Frame]], list[_Track[Frame]]]:
        ended: list[Passage[Frame]] = []
        followed: list[_Track[Frame]] = []
        for track in self._tracks:
            reach = len(track.texture) // 2
            scores = cv2.matchTemplate(np.pad(detail, reach), track.texture, cv2.TM_CCOEFF_NORMED)
            _, likeness, _, (x, y) = cv2.minMaxLoc(scores)
            needed = max(SAME_TEXTURE, 1 - reach / 40)  # a small patch is more often alike by chance
            if likeness >= needed and not any(other.disc.holds(complex(x, y)) for other in followed):
                track.disc = Disc(complex(x, y), track.disc.radius)
                followed.append(track)
            else:
                ended.append(track.give())
        return ended, followed

    def _track_of(self, disc: Disc, detail: Array, frame: Frame) -> _Track[Frame]:
        x, y, reach = int(disc.centre.real), int(disc.centre.imag), int(0.65 * disc.radius)
        texture = detail[y - reach : y + reach + 1, x - reach : x + reach + 1]
        for track in self._tracks:
            if disc.holds(track.disc.centre) or track.disc.holds(disc.centre):
                if disc.radius > 0.9 * track.disc.radius:  # a leaving log's last scrap could pass for another
                    is_leaving = disc.touches_edge(detail.shape) and disc.radius < track.disc.radius
                    track.slip += 0 if is_leaving else disc.centre - track.disc.centre
                    if track.may_slip and abs(track.slip) > MOST_SLIP * disc.radius:
                        track.has_slipped = True
                        continue
                    track.disc, track.texture = disc, texture
                return track
        self._recent = {
            number: last for number, last in self._recent.items() if self._changes - last <= OPENING_FRAMES
        }
        may_slip = self._changes <= LEARNING_FRAMES and not (self._scene and self._scene.is_known(disc))
        passage = Passage(
            next(self._numbers),
            frame,
            abreast=sum(track.passage.first is frame for track in self._tracks),
            follows=tuple(self._recent),
            may_be_empty=self._changes <= LEARNING_FRAMES,
        )
        self._recent[passage.number] = self._changes
        self._tracks.append(_Track(passage, disc, texture, disc.centre, may_slip))
        return self._tracks[-1]

    def _offer(self, track: _Track[Frame], view: View[Frame]) -> None:
        if NEARLY_AS_GOOD * view.merit < track.given or any(held.frame is view.frame for held in track.best):
            return
        if not track.best or view.merit > track.best[0].merit:
            track.waited = 0
        track.best = sorted([*track.best, view], key=lambda each: -each.merit)[: self._frames_per_log]


def _centre(disc: Disc, size: list[int]) -> Centre:
    return round((disc.centre.real + 0.5) / size[0], 3), round((disc.centre.imag + 0.5) / size[1], 3)


def _detail(thumbnail: Array) -> Array:
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 2.5)
    return np.asarray(np.clip(detail, -4, 4))  # or a label, which many logs share, would outweigh the wood


def _merit(disc: Disc, preview: Array, scale: float, shape: tuple[int, ...]) -> float:
    """Large, whole and sharp."""
    x, y, reach = (int(value / scale) for value in (disc.centre.real, disc.centre.imag, disc.radius / 2))
    middle = preview[y - reach : y + reach + 1, x - reach : x + reach + 1, 1]
    sharpness = float(np.abs(cv2.Laplacian(np.ascontiguousarray(middle), cv2.CV_16S)).mean())
    return disc.radius**2 * (sharpness + 0.1) ** 0.5 * (0.5 if disc.touches_edge(shape) else 1.0)  # type: ignore[no-any-return]
