"""A leaf pasted into the places where foresters photograph one. Hands, twigs and litter are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.simulate.noise import blend, fractal, shade, smooth, streaks, tinted

Sprite = tuple[Array, Array]
"""(H, W, 3) float32 colours and (H, W) opacity."""

SKINS = ((240, 200, 180), (225, 170, 140), (200, 140, 105), (150, 100, 70), (95, 62, 45))
LITTER = ((135, 90, 45), (95, 65, 40), (175, 135, 75), (70, 52, 38), (150, 80, 35), (125, 115, 90))
AUTUMN = ((205, 175, 50), (195, 110, 35), (165, 45, 35), (135, 90, 45))


class Setting(StrEnum):
    HAND = "hand"
    FLOOR = "floor"
    TWIG = "twig"
    PHOTO = "photo"
    CARD = "card"


@dataclass(frozen=True)
class Props:
    backdrops: Sequence[Array]
    """Photos, as uint8 RGB."""
    leaves: Sequence[Sprite]
    """They lie about as litter."""


def leaf_scene(
    leaf: Sprite | None, setting: Setting, props: Props, shape: tuple[int, int], rng: Generator
) -> tuple[Array, Array]:
    """The uint8 RGB picture, and how much of each pixel is the subject. Without a leaf, only the setting."""
    scene, side = _backdrop(setting, props, shape, rng), min(shape)
    length, turn = side * rng.uniform(0.45, 0.95), rng.uniform(0, 360)
    centre = np.array(shape[::-1]) * (0.5 + rng.uniform(-0.3, 0.3, 2) * (1 - length / np.array(shape[::-1])))
    heading = rng.uniform(0, 2 * np.pi)
    subject = np.zeros(shape, np.float32)
    if leaf is not None:
        _paste(scene.copy(), leaf, centre, length, turn, subject)
    tip = _farthest(subject, centre, heading)
    if setting is Setting.TWIG:
        scene = _twig(scene, leaf, tip, heading, length, rng)
    on_palm = rng.random() < 0.5
    if setting is Setting.HAND:
        hand = _hand(shape, centre if on_palm else tip, heading, side * rng.uniform(0.5, 0.9), on_palm, rng)
        scene = blend(scene, *hand)
    if leaf is not None:
        shadow = np.roll(
            cv2.blur(subject, (1 + side // 30,) * 2), rng.integers(-1, 2, 2) * side // 70, (0, 1)
        )
        scene = shade(scene, -rng.uniform(0, 0.1 if setting is Setting.TWIG else 0.7) * shadow)
        _paste(scene, leaf, centre, length, turn)
    if setting is Setting.HAND and not on_palm:
        away = np.array([np.cos(heading + 0.4), np.sin(heading + 0.4)])
        thumb = _limbs(shape, [(tip + 0.02 * side * away, tip + 0.3 * side * away, 0.11 * side)])
        scene, subject = blend(scene, hand[0] * rng.uniform(0.9, 1.15), thumb), subject * (1 - thumb)
    return _photographed(scene, rng), subject


def recoloured(leaf: Sprite, colour: Array) -> Sprite:
    grey = leaf[0][..., 1]
    return tinted(colour, np.log((grey + 10) / (np.average(grey, weights=leaf[1]) + 10))), leaf[1]


def _backdrop(setting: Setting, props: Props, shape: tuple[int, int], rng: Generator) -> Array:
    if setting is Setting.CARD or (setting is Setting.HAND and rng.random() < 0.2):
        card = rng.uniform(70, 255) * np.exp(rng.normal(0, rng.choice([0.06, 0.3]), 3))
        sun = np.tanh(4 * smooth(rng, shape, 2) - 3) * rng.choice([0, 0.3])
        grain = streaks(rng, shape, rng.uniform(0, np.pi), 80, 4) * rng.choice([0, 0.02, 0.1])
        return tinted(card, sun + grain)
    if setting is Setting.FLOOR or (setting is Setting.HAND and rng.random() < 0.3):
        return _floor(props, shape, rng)
    photo = props.backdrops[int(rng.integers(len(props.backdrops)))]
    height, width = np.multiply(shape, min(np.divide(photo.shape[:2], shape)) * rng.uniform(0.6, 1)).astype(
        int
    )
    top, left = rng.integers(0, np.subtract(photo.shape[:2], (height, width)) + 1)
    view = cv2.resize(photo[top : top + height, left : left + width], shape[::-1])
    view = cv2.flip(view, int(rng.integers(-1, 2))).astype(np.float32)
    is_far = setting is not Setting.PHOTO and rng.random() < 0.7
    return cv2.GaussianBlur(view, (0, 0), min(shape) * rng.uniform(0.002, 0.012)) if is_far else view


def _floor(props: Props, shape: tuple[int, int], rng: Generator) -> Array:
    side, corner = min(shape), np.array(shape[::-1])
    floor = tinted(rng.choice(LITTER) * 0.6, 0.25 * fractal(rng, shape, 12))
    moss = np.clip(2 * fractal(rng, shape, 3) + rng.uniform(-4, 1), 0, 1)
    floor = blend(floor, tinted(np.array([70, 95, 35]), 0.35 * smooth(rng, shape, 110)), moss)
    for _ in range(rng.integers(0, 200)):  # needles, grass and sticks
        start = rng.uniform(0, corner)
        first, last = np.array([start, start + rng.normal(0, 0.09 * side, 2)]).astype(int).tolist()
        colour = rng.choice([*LITTER, (90, 125, 55)]) * rng.uniform(0.6, 1.3)
        cv2.line(floor, first, last, colour.tolist(), 1 + int(rng.exponential(side / 400)))
    for _ in range(rng.integers(0, 30) if props.leaves else 0):
        fallen = props.leaves[int(rng.integers(len(props.leaves)))]
        fallen = recoloured(fallen, rng.choice(LITTER) * rng.uniform(0.6, 1.2))
        _paste(floor, fallen, rng.uniform(0, corner), side * rng.uniform(0.15, 0.45), rng.uniform(0, 360))
    return floor


def _twig(
    scene: Array, leaf: Sprite | None, tip: Array, heading: float, length: float, rng: Generator
) -> Array:
    """It passes the subject's end, and bears smaller leaves of the same kind."""
    out = np.array([np.cos(heading), np.sin(heading)])
    along = np.array([-out[1], out[0]]) + rng.normal(0, 0.3) * out
    bark = tinted(rng.choice(LITTER) * 0.8, 0.2 * smooth(rng, scene.shape, 50))
    limb = (tip - 3 * length * along, tip + 3 * length * along, length * rng.uniform(0.015, 0.05))
    scene = blend(scene, bark, _limbs(scene.shape[:2], [limb]))
    for _ in range(rng.integers(1, 6) if leaf is not None else 0):
        assert leaf is not None
        offset = rng.choice([-1, 1]) * rng.uniform(0.4, 1.1) * along + rng.choice([-0.3, 0.3]) * out
        other = (leaf[0] * rng.uniform(0.6, 1.25), leaf[1])
        _paste(scene, other, tip + length * offset, length * rng.uniform(0.45, 0.85), rng.uniform(0, 360))
    return scene


def _hand(
    shape: tuple[int, int], at: Array, heading: float, size: float, is_open: bool, rng: Generator
) -> Sprite:
    """An open one has its palm at the place, and a closed one its fingertips."""
    wrist = np.array([np.cos(heading), np.sin(heading)]) * size
    across = np.array([-wrist[1], wrist[0]]) * rng.choice([-1, 1])
    palm = at + (0.15 if is_open else 0.5) * wrist
    limbs = [(palm - 0.1 * wrist, palm + 0.1 * wrist, 0.6 * size), (palm, palm + 2 * wrist, 0.42 * size)]
    spread, reach = rng.uniform(1, 1.7), 0.85 if is_open else 0.5
    for place in (-0.22, -0.075, 0.075, 0.22):
        end = palm - (reach - abs(place) / 2) * wrist + spread * place * across
        limbs.append((palm + place * across, end, 0.135 * size))
    limbs.append((palm + 0.15 * wrist, palm - 0.2 * wrist + 0.55 * across, 0.16 * size))
    opacity = _limbs(shape, limbs)
    roundness = cv2.blur(opacity, (1 + int(size / 10),) * 2) - 1
    creases = streaks(rng, shape, heading + np.pi / 2, 40, 6).clip(1) - 1
    is_gloved = rng.random() < 0.15
    skin = rng.uniform(30, 240, 3) if is_gloved else rng.choice(SKINS) * np.exp(rng.normal(0, 0.04, 3))
    return tinted(skin, 0.8 * roundness + 0.04 * fractal(rng, shape, 5) - 0.12 * creases), opacity


def _limbs(shape: tuple[int, ...], limbs: Sequence[tuple[Array, Array, float]]) -> Array:
    canvas = np.zeros(shape, np.uint8)
    for start, end, width in limbs:
        cv2.line(
            canvas, start.astype(int).tolist(), end.astype(int).tolist(), 255, 1 + int(width), cv2.LINE_AA
        )
    return np.asarray(canvas / np.float32(255))


def _farthest(subject: Array, centre: Array, heading: float) -> Array:
    points = np.r_[np.argwhere(subject[::2, ::2] > 0.5)[:, ::-1] * 2, [centre]]
    return np.asarray(points[(points @ [np.cos(heading), np.sin(heading)]).argmax()])


def _paste(
    scene: Array, sprite: Sprite, centre: Array, length: float, turn: float, cover: Array | None = None
) -> None:
    """In place. `cover` takes the sprite's opacity."""
    left, top = np.maximum(centre - 0.71 * length, 0).astype(int)
    right, bottom = np.maximum(centre + 0.71 * length, 0).astype(int)
    window = scene[top:bottom, left:right]
    if not window.size:
        return
    placing = cv2.getRotationMatrix2D((0, 0), turn, length / max(sprite[1].shape))
    placing[:, 2] = centre - (left, top) - placing[:, :2] @ sprite[1].shape[::-1] / 2
    colours, opacity = (cv2.warpAffine(layer, placing, window.shape[1::-1]) for layer in sprite)
    window[:] = blend(np.ascontiguousarray(window), colours, opacity)
    if cover is not None:
        cover[top:bottom, left:right] = opacity


def _photographed(scene: Array, rng: Generator) -> Array:
    shape = scene.shape[:2]
    light = rng.uniform(0.6, 1.25) * np.exp(rng.normal(0, 0.06, 3))
    scene = shade(cv2.transform(scene, np.diag(light)), rng.uniform(0, 0.15) * smooth(rng, shape, 2))
    scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.3, 0.8))
    noise = rng.uniform(0, 2.5) * rng.standard_normal(shape, np.float32)
    return cv2.convertScaleAbs(cv2.max(scene + cv2.merge([noise] * 3), np.zeros_like(scene)))
