"""Picks the best few frames of each log that passes a fixed camera, and of a pile that a camera passes.

A log is followed by its own texture, so when in doubt a frame starts a new passage and is kept.
Spare frames cost only time, because the matcher joins them; a dropped log could not be undone.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Passage(Generic[Frame]):
    first: Frame
    """Where the log came into view. It names the passage."""
    best: list[Frame]


@dataclass
class _Track(Generic[Frame]):
    first: Frame
    disc: Disc
    texture: Array
    best: list[tuple[float, Frame]] = field(default_factory=list)
    given: float = 0
    """The best merit among the frames already given out."""
    waited: int = 0

    def give(self) -> list[Passage[Frame]]:
        best, self.best = self.best, []
        if not best:
            return []
        self.given = best[0][0]
        return [Passage(self.first, [frame for merit, frame in best if merit >= NEARLY_AS_GOOD * self.given])]


class Picker(Generic[Frame]):
    def __init__(self, frames_per_log: int) -> None:
        self._frames_per_log = frames_per_log
        self._scene: Background | None = None
        self._tracks: list[_Track[Frame]] = []
        self._pan: Pan[Frame] | None = None

    @property
    def is_holding(self) -> bool:
        return any(track.best for track in self._tracks) or (self._pan is not None and self._pan.is_holding)

    def pick(self, frames: Iterable[Frame], preview: Callable[[Frame], Array]) -> Iterator[Passage[Frame]]:
        """If the frames end in an error, what was seen until then is still given out."""
        opening: list[Passage[Frame]] = []  # it waits a moment, since a pan may give the same view sharper
        try:
            for number, frame in enumerate(frames):
                seen = self.see(frame, preview(frame))
                if number == 0 and len(seen) == 1 and self._pan is not None and self._pan.first is frame:
                    opening = seen
                elif seen or number >= OPENING_FRAMES:
                    is_bettered = self._pan is not None and self._pan.has_bettered_first
                    due, opening = seen if is_bettered else [*opening, *seen], []
                    yield from due
        except Exception:
            yield from (*opening, *self.flush())
            raise
        yield from (*opening, *self.flush())

    def see(self, frame: Frame, preview: Array) -> list[Passage[Frame]]:
        """`preview` is RGB, of about `PREVIEW_SIDE`."""
        scale = THUMBNAIL_SIDE / max(preview.shape[:2])
        size = [max(1, round(side * scale)) for side in preview.shape[1::-1]]
        thumbnail = cv2.resize(preview, size, interpolation=cv2.INTER_AREA)
        if self._scene is None or self._pan is None or self._scene.shape != thumbnail.shape:
            ended, self._scene, self._tracks = self.flush(), Background(thumbnail), []
            self._pan = Pan(frame, thumbnail, preview)
            return [*ended, Passage(frame, [frame])]  # nothing says yet that it is empty
        discs = self._scene.discs(thumbnail)
        ended = [] if discs is None else self._of_pan(self._pan.see(frame, thumbnail, preview))
        if self._pan.is_under_way:  # the discs are only pieces of the pile
            if self._pan.has_just_begun:
                self._tracks = []
        elif discs is not None and (discs or self._tracks):
            detail = _detail(thumbnail)
            gone, self._tracks = self._follow(detail)
            ended += gone
            for disc in discs:
                self._offer(
                    self._track_of(disc, detail, frame), frame, _merit(disc, preview, scale, detail.shape)
                )
        for track in self._tracks:
            track.waited += 1
            if track.waited > LINGER_FRAMES:
                ended += track.give()
        return ended

    def flush(self) -> list[Passage[Frame]]:
        ended = self._of_pan(self._pan.flush()) if self._pan else []
        return ended + [passage for track in self._tracks for passage in track.give()]

    def _of_pan(self, frames: list[Frame]) -> list[Passage[Frame]]:
        return [Passage(self._pan.first, frames)] if self._pan and frames else []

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
                ended += track.give()
        return ended, followed

    def _track_of(self, disc: Disc, detail: Array, frame: Frame) -> _Track[Frame]:
        x, y, reach = int(disc.centre.real), int(disc.centre.imag), int(0.65 * disc.radius)
        texture = detail[y - reach : y + reach + 1, x - reach : x + reach + 1]
        for track in self._tracks:
            if disc.holds(track.disc.centre) or track.disc.holds(disc.centre):
                if disc.radius > 0.9 * track.disc.radius:  # a leaving log's last scrap could pass for another
                    track.disc, track.texture = disc, texture
                return track
        self._tracks.append(_Track(frame, disc, texture))
        return self._tracks[-1]

    def _offer(self, track: _Track[Frame], frame: Frame, merit: float) -> None:
        if NEARLY_AS_GOOD * merit < track.given or any(held is frame for _, held in track.best):
            return
        if not track.best or merit > track.best[0][0]:
            track.waited = 0
        track.best = sorted([*track.best, (merit, frame)], key=lambda each: -each[0])[: self._frames_per_log]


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
