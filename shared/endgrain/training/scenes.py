"""An endless supply of labelled scenes for a segmenter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate import backdrops
from endgrain.simulate.camera import Pose, Scene
from endgrain.simulate.cut import Cut, saw
from endgrain.simulate.marks import MARKS
from endgrain.simulate.noise import blend
from endgrain.simulate.tree import Tree
from endgrain.simulate.weather import weather
from endgrain.training import clutter
from endgrain.training.annotations import Annotation
from endgrain.training.sources import Outlined, rasterise, read_cutout, read_rgb

CLOSE_UP = 0.1
"""The share of a photo that its largest face fills. Any other photo counts as a pile."""
SIMULATED_FACES = 250
KEPT = 256
"""Decoded photos of each kind that stay in memory."""


@dataclass(frozen=True)
class Material:
    labelled: Sequence[Annotation]
    cutouts: Sequence[Path] = ()
    """Faces on black, to paste into scenes."""
    backgrounds: Sequence[Path] = ()


class SceneMaker:
    def __init__(self, material: Material, side: int, seed: int) -> None:
        self.side, self._seed, self._face_side = side, seed, min(448, side * 9 // 8)
        with_faces = [photo for photo in material.labelled if photo.outlines]
        self.close_ups = [photo for photo in with_faces if photo.largest_share >= CLOSE_UP]
        self.piles = [photo for photo in with_faces if photo.largest_share < CLOSE_UP]
        self.backgrounds = [*material.backgrounds, *(e.path for e in material.labelled if not e.outlines)]
        self.real = [*material.cutouts, *2 * self.close_ups]
        self._close_up = lru_cache(KEPT)(partial(Annotation.read, longest_side=side * 7 // 4))
        self._pile = lru_cache(KEPT)(partial(Annotation.read, longest_side=side * 5))
        self._background = lru_cache(KEPT)(partial(read_rgb, longest_side=side * 5 // 2))
        self._real_face = lru_cache(KEPT)(self._read_face)
        self._simulated_face = lru_cache(SIMULATED_FACES)(self._saw_face)
        self.marks = [mark(np.random.default_rng([seed, n])) for n, mark in enumerate(15 * list(MARKS))]

    @cached_property
    def ground(self) -> list[Array]:
        rng = np.random.default_rng(self._seed)
        return [crop for pile in self.piles[:KEPT] for crop in clutter.faceless_crops(rng, self._pile(pile))]

    @cached_property
    def _pile_odds(self) -> Array:
        """Sharp outlines of large faces teach the most."""
        sizes = [np.sqrt(pile.largest_share) * (4 if pile.exact else 1) for pile in self.piles]
        return np.asarray(sizes / np.sum(sizes))

    def make(self, rng: Generator) -> tuple[Array, Array, bool]:
        """uint8 pixels, int32 labels, and whether the labels' edges are exact."""
        odds = np.array([0.36, 0.08, 0.17 * bool(self.close_ups), 0.33 * bool(self.piles), 0.06])
        kind = rng.choice(["pasted", "stacked", "close_up", "pile", "empty"], p=odds / odds.sum())
        exact = True
        if kind == "pile":
            pile = self._pile(self.piles[rng.choice(len(self.piles), p=self._pile_odds)])
            usual = np.median([np.ptp(outline, axis=0).mean() for outline in pile.outlines])
            widest = min(0.75 * self.side, (3 if pile.exact else 1.5) * usual)
            width = np.exp(rng.uniform(np.log(min(0.6 * usual, 20)), np.log(widest)))
            scene, exact = self._reframed(rng, pile, width / usual, turn=12), pile.exact
        elif kind == "close_up":
            photo = self._close_up(self.close_ups[rng.integers(len(self.close_ups))])
            zoom = rng.uniform(0.55, 1.2) * self.side / max(photo.pixels.shape)
            scene, exact = self._reframed(rng, photo, zoom, turn=180), photo.exact
        else:
            scene = Scene(self._backdrop(rng))
            if rng.random() < (0.7 if kind == "empty" else 0.15):
                clutter.add_decoy(rng, scene, self._face(rng), self._backdrop(rng))
            if kind == "pasted":
                self._paste(rng, scene)
            elif kind == "stacked":
                self._stack(rng, scene)
        if rng.random() < 0.35:
            clutter.mark_faces(rng, scene)
        if kind in ("pasted", "close_up") and rng.random() < 0.3:
            clutter.hide_part(rng, scene, self._backdrop(rng))
        pixels = clutter.recolour(rng, scene.expose(rng, blur=(0.1, 0.7)))
        if rng.random() < 0.5:
            return pixels[:, ::-1], scene.labels[:, ::-1], exact
        return pixels, scene.labels, exact

    def _paste(self, rng: Generator, scene: Scene) -> None:
        width = self.side * (rng.uniform(0.6, 1.0) if rng.random() < 0.55 else np.exp(rng.uniform(-2.1, 0.3)))
        centre = complex(
            *(self.side / 2 + rng.uniform(-0.5, 0.5, 2) * max(self.side - width, 0.15 * self.side))
        )
        neighbours = rng.integers(1, 5) if rng.random() < 0.25 else 0
        for slot in rng.permutation(5)[:neighbours]:
            other = width * rng.uniform(0.6, 1.1)
            place = centre + np.exp(2j * np.pi * slot / 5) * (width + other) * rng.uniform(0.46, 0.54)
            scene.place(rng, self._face(rng), Pose((place.real, place.imag), other), rng.uniform(0, 0.03))
        tilt = rng.uniform(0, 25) if rng.random() < 0.8 else rng.uniform(25, 55)
        bark = rng.uniform(0, 0.045) * (rng.random() < 0.7)
        stem = rng.uniform(0, 0.5) * (rng.random() < 0.25)
        scene.place(rng, self._face(rng), Pose((centre.real, centre.imag), width, tilt), bark, stem)
        if rng.random() < 0.12:
            clutter.add_ruler(rng, scene, centre, width)
        if rng.random() < 0.15:
            clutter.add_grass(rng, scene, centre, width)

    def _stack(self, rng: Generator, scene: Scene) -> None:
        """Faces that touch and overlap, with darkness between them."""
        width = self.side * rng.uniform(0.2, 0.6)
        scene.pixels *= rng.uniform(0.1, 0.5)
        rows, columns = np.indices((3, 3)).reshape(2, -1) - 1
        places = (columns + rows / 2 + 0.87j * rows + rng.normal(0, 0.05, (9, 2)) @ (1, 1j)) * width
        places = places * rng.uniform(0.8, 1) * np.exp(2j * np.pi * rng.random()) + self.side * (0.5 + 0.5j)
        for place in rng.permutation(places[1:-1]):
            pose = Pose((place.real, place.imag), width * rng.uniform(0.7, 1.1), rng.uniform(0, 20))
            cut = self._face(rng)
            shaded = Cut(cut.pixels * np.float32(rng.uniform(0.45, 1.05)), cut.mask)
            scene.place(rng, shaded, pose, rng.uniform(0, 0.03))

    def _face(self, rng: Generator) -> Cut:
        if self.real and rng.random() < 0.7:
            cut = self._real_face(self.real[rng.integers(len(self.real))])
        else:
            cut = self._simulated_face(int(rng.integers(SIMULATED_FACES)))
        cut = clutter.restain(rng, cut)
        if rng.random() < 0.25:
            cut = self.marks[rng.integers(len(self.marks))].put_on(rng, cut)
        return weather(rng, cut, rng.uniform(0.6, 1.4)) if rng.random() < 0.45 else cut

    def _read_face(self, source: Path | Annotation) -> Cut:
        if isinstance(source, Path):
            return read_cutout(source, self._face_side)
        return clutter.cut_out(self._close_up(source), self._face_side)

    def _saw_face(self, number: int) -> Cut:
        rng = np.random.default_rng([self._seed, number])
        return saw(rng, Tree(rng), side=448, planed=number % 4 == 0).resized(self._face_side / 448)

    def _backdrop(self, rng: Generator) -> Array:
        draw = rng.random()
        if draw < 0.05:
            return np.full((self.side, self.side, 3), rng.choice([0, 255]), np.float32)
        if draw < 0.27 or not (self.backgrounds or self.ground):
            painters = (backdrops.forest_floor, backdrops.conveyor, backdrops.bench, clutter.boards)
            return painters[rng.integers(len(painters))](rng, (self.side, self.side))
        if self.backgrounds and (draw < 0.62 or not self.ground):
            photo = self._background(self.backgrounds[rng.integers(len(self.backgrounds))])
        else:
            photo = self.ground[rng.integers(len(self.ground))]
        height, width = (np.array(photo.shape[:2]) * rng.uniform(0.45, 1, 2)).astype(int)
        top, left = rng.integers(0, (photo.shape[0] - height + 1, photo.shape[1] - width + 1))
        crop = cv2.resize(photo[top : top + height, left : left + width], (self.side, self.side))
        return np.ascontiguousarray(
            np.rot90(crop, int(rng.integers(4))) * np.float32(rng.uniform(0.45, 1.25))
        )

    def _reframed(self, rng: Generator, photo: Outlined, zoom: float, turn: float) -> Scene:
        """Part of a real photo, turned and stretched, around one of its faces."""
        focus = photo.outlines[rng.integers(len(photo.outlines))].mean(axis=0)
        wander = 0.45 if len(photo.outlines) > 1 else 0.07
        linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(-turn, turn), zoom)[:, :2]
        stretch = np.exp(rng.uniform(-0.08, 0.2))
        linear = linear * (stretch, 1 / stretch)
        shift = self.side * (0.5 + rng.uniform(-wander, wander, 2)) - linear @ focus
        pixels = cv2.GaussianBlur(photo.pixels, (0, 0), 0.35 / zoom) if zoom < 0.8 else photo.pixels
        view = np.c_[linear, shift + linear @ (0.5, 0.5) - 0.5]
        warped = cv2.warpAffine(pixels, view, (self.side, self.side), borderMode=cv2.BORDER_REPLICATE)
        inside = cv2.warpAffine(np.ones(pixels.shape[:2], np.float32), view, (self.side, self.side))
        scene = Scene(warped if inside.min() > 0.99 else blend(self._backdrop(rng), warped, inside))
        scene.labels = rasterise(
            [outline @ linear.T + shift for outline in photo.outlines], (self.side, self.side)
        )
        return scene
