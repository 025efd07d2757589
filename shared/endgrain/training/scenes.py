"""An endless supply of labelled scenes for the segmenter."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.arrays import Array
from endgrain.simulate import backdrops
from endgrain.simulate.camera import Pose, Scene
from endgrain.simulate.cut import Cut, saw
from endgrain.simulate.marks import MARKS
from endgrain.simulate.noise import blend
from endgrain.simulate.tree import Tree
from endgrain.simulate.weather import weather
from endgrain.training import clutter
from endgrain.training.sources import Outlined, rasterise, read_cutout, read_outlined, read_rgb, read_yolo

SIDE = 256
FACE_SIDE = 288
HELD_OUT = 8
"""Every eighth pile and background stays out of training, for choosing thresholds."""


def training_share(paths: list[Path]) -> list[Path]:
    return [path for number, path in enumerate(paths) if number % HELD_OUT]


class SceneMaker:
    def __init__(self, data: Path, rng: Generator, simulated_faces: int = 250) -> None:
        logs = data / "logs"
        self.close_ups = read_outlined(logs / "oak" / "outlines.json", "forest/", 448)
        self.piles = [read_yolo(path) for path in training_share(sorted(logs.glob("piles/train/*.jpg")))]
        self.foliage = [
            read_rgb(path, 640) for path in training_share(sorted(data.glob("backgrounds/*.jpg")))
        ]
        self.leaves = [read_rgb(path, SIDE) for path in sorted(data.glob("leaves/*/*/*.jpg"))[::25]]
        self.ground = [crop for pile in self.piles for crop in clutter.faceless_crops(rng, pile)]
        self.real = [read_cutout(path, FACE_SIDE) for path in sorted(logs.glob("faces/train/*.jpg"))]
        self.real += 2 * [clutter.cut_out(photo, FACE_SIDE) for photo in self.close_ups]
        self.simulated = [
            saw(rng, Tree(rng), side=448).resized(FACE_SIDE / 448) for _ in range(simulated_faces)
        ]
        self.marks = [MARKS[number % len(MARKS)](rng) for number in range(45)]

    def make(self, rng: Generator) -> tuple[Array, Array, bool]:
        """uint8 pixels, int32 labels, and whether the labels' edges are exact."""
        kind = rng.choice(["pasted", "close_up", "pile", "empty"], p=[0.46, 0.14, 0.31, 0.09])
        exact = True
        if kind == "pile":
            pile = self.piles[rng.integers(len(self.piles))]
            zoom = (
                rng.uniform(1.5, 6) if pile.exact and rng.random() < 0.4 else np.exp(rng.uniform(-0.6, 0.4))
            )
            scene, exact = self._reframed(rng, pile, zoom, turn=12), pile.exact
        elif kind == "close_up":
            photo = self.close_ups[rng.integers(len(self.close_ups))]
            scene = self._reframed(
                rng, photo, rng.uniform(0.55, 1.2) * SIDE / max(photo.pixels.shape), turn=180
            )
        else:
            scene = Scene(self._backdrop(rng))
            if rng.random() < (0.7 if kind == "empty" else 0.15):
                clutter.add_decoy(rng, scene, self._face(rng), self._backdrop(rng))
            if kind == "pasted":
                self._paste(rng, scene)
        pixels = clutter.recolour(rng, scene.expose(rng, blur=(0.1, 0.7)))
        if rng.random() < 0.5:
            return pixels[:, ::-1], scene.labels[:, ::-1], exact
        return pixels, scene.labels, exact

    def _paste(self, rng: Generator, scene: Scene) -> None:
        width = SIDE * (rng.uniform(0.6, 1.0) if rng.random() < 0.55 else np.exp(rng.uniform(-2.1, 0.3)))
        centre = complex(*(SIDE / 2 + rng.uniform(-0.5, 0.5, 2) * max(SIDE - width, 0.15 * SIDE)))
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

    def _face(self, rng: Generator) -> Cut:
        bank = self.real if rng.random() < 0.7 else self.simulated
        cut = clutter.restain(rng, bank[rng.integers(len(bank))])
        if rng.random() < 0.25:
            cut = self.marks[rng.integers(len(self.marks))].put_on(rng, cut)
        return weather(rng, cut, rng.uniform(0.6, 1.4)) if rng.random() < 0.45 else cut

    def _backdrop(self, rng: Generator) -> Array:
        draw = rng.random()
        if draw < 0.05:
            return np.zeros((SIDE, SIDE, 3), np.float32)
        if draw < 0.27:
            painters = (backdrops.forest_floor, backdrops.conveyor, backdrops.bench, clutter.boards)
            return painters[rng.integers(len(painters))](rng, (SIDE, SIDE))
        bank = self.leaves if draw < 0.3 else self.foliage if draw < 0.62 else self.ground
        photo = bank[rng.integers(len(bank))]
        height, width = (np.array(photo.shape[:2]) * rng.uniform(0.45, 1, 2)).astype(int)
        top, left = rng.integers(0, (photo.shape[0] - height + 1, photo.shape[1] - width + 1))
        crop = cv2.resize(photo[top : top + height, left : left + width], (SIDE, SIDE))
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
        shift = SIDE * (0.5 + rng.uniform(-wander, wander, 2)) - linear @ focus
        pixels = cv2.GaussianBlur(photo.pixels, (0, 0), 0.35 / zoom) if zoom < 0.8 else photo.pixels
        view = np.c_[linear, shift + linear @ (0.5, 0.5) - 0.5]
        warped = cv2.warpAffine(pixels, view, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        inside = cv2.warpAffine(np.ones(pixels.shape[:2], np.float32), view, (SIDE, SIDE))
        scene = Scene(warped if inside.min() > 0.99 else blend(self._backdrop(rng), warped, inside))
        scene.labels = rasterise([outline @ linear.T + shift for outline in photo.outlines], (SIDE, SIDE))
        return scene
