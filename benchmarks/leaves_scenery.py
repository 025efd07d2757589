"""Learns what ships for whole pictures, and fits their gate. It sees none of the species that are tested."""

import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer
from leaves_data import cached, foliage_photos, in_threads
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from endgrain.basics.arrays import Array
from endgrain.imaging.decode import decode
from endgrain.leaves import weights
from endgrain.leaves.backbones.two_views import class_token
from endgrain.leaves.gates.scenes import CAUTION, WEIGHTS, SceneGate
from endgrain.leaves.scenery import Scenery

VIEWS = 6
SHRINKAGE = 5
"""The views' spread is mixed with this many times as much in all directions."""
OTHER_THINGS = {
    "not-wood": 2,
    "logs/piles/train": 5,
    "logs/faces/train": 12,
    "logs/oak/forest": 2,
    "logs/discs": 4,
}
"""Of each folder, every so-manieth photo is shown as one with no leaf."""
EPISODES = 300


def views_of(path: Path, count: int = VIEWS) -> Array:
    """The picture's class token, and then those of parts of it, turned and in other light."""
    pixels, rng = decode(path.read_bytes(), 700).pixels, np.random.default_rng(zlib.crc32(path.name.encode()))
    views, size = [pixels], np.array(pixels.shape[:2])
    for _ in range(count - 1):
        height, width = kept = (size * rng.uniform(0.5, 1) * rng.uniform(0.85, 1, 2)).astype(int)
        top, left = rng.integers(0, size - kept + 1)
        part = cv2.resize(
            pixels[top : top + height, left : left + width], (448, 448), interpolation=cv2.INTER_AREA
        )
        part = np.rot90(part, rng.integers(4))[:: rng.choice([-1, 1])]
        gains = np.exp(rng.normal(0, 0.1, 3) + rng.normal(0, 0.15))
        views.append(
            (255 * (part / 255) ** np.exp(rng.normal(0, 0.25)) * gains).clip(0, 255).astype(np.uint8)
        )
    return np.stack([class_token(view) for view in views])


def learnt(views: Array, species: Array, leafless: Array) -> Scenery:
    spread, axes = np.linalg.eigh(np.cov(np.concatenate(views - views.mean(axis=1, keepdims=True)).T))
    leafy = np.concatenate(views)
    probe = LogisticRegression(C=30, class_weight="balanced")
    probe.fit(np.r_[leafy, leafless], np.arange(len(leafy) + len(leafless)) < len(leafy))
    whitening, presence = (
        axes / np.sqrt(spread + SHRINKAGE * spread.mean()),
        np.r_[probe.coef_[0], probe.intercept_],
    )
    scenery = Scenery(leafy.mean(axis=0), whitening, presence, np.empty(0))
    return replace(scenery, strangers=scenery.apply(views[np.unique(species, return_index=True)[1], 0]))


def episode(scenes: Array, species: Array, seed: int) -> Array:
    """Five species are taught from two or three photos. A row is a photo's terms, and if it is right."""
    rng = np.random.default_rng(seed)
    known = rng.permutation([name for name, count in Counter(species).items() if count >= 3])[:5]
    own = [rng.permutation(np.flatnonzero(species == name))[:4] for name in known]
    asked = np.r_[[rows[0] for rows in own], rng.permutation(np.flatnonzero(~np.isin(species, known)))[:7]]
    strangers = np.setdiff1d(np.unique(species, return_index=True)[1], np.concatenate([*own, asked]))
    terms = SceneGate([scenes[rows[1:]] for rows in own], scenes[strangers]).terms(scenes[asked])
    chosen = terms["likeness"].argmax(axis=1)
    columns = [terms[name][np.arange(len(asked)), chosen] for name in WEIGHTS]
    return np.c_[np.transpose(columns), known[chosen] == species[asked]]


def main(data: Path, cache: Path, out: Path = weights.SCENERY) -> None:
    paths = foliage_photos(data)
    things = [
        path for name, step in OTHER_THINGS.items() for path in sorted((data / name).glob("*.jpg"))[::step]
    ]
    views = cached(cache / "foliage.pickle", lambda: np.stack(in_threads(views_of, paths)))
    leafless = cached(cache / "leafless.pickle", lambda: in_threads(lambda path: views_of(path, 2), things))
    blanks = [
        class_token(np.full((8, 8, 3), colour, np.uint8))
        for colour in (0, 255, (60, 110, 40), (90, 150, 230))
    ]
    species = np.array([path.parent.name for path in paths])
    scenery = learnt(views, species, np.concatenate([*leafless, blanks]))
    save_file({name: np.ascontiguousarray(array, np.float16) for name, array in vars(scenery).items()}, out)
    table = np.concatenate([episode(scenery.apply(views[:, 0]), species, seed) for seed in range(EPISODES)])
    fit = LogisticRegression(C=10, max_iter=1000).fit(table[:, :-2], table[:, -1])
    print(dict(zip(WEIGHTS, np.r_[fit.coef_[0], fit.intercept_].round(1).tolist(), strict=True)))
    right = table[fit.decision_function(table[:, :-2]) >= CAUTION, -1]
    print(f"In this fit: precision {right.mean():.2f}, recall {right.sum() / (5 * EPISODES):.2f}")


if __name__ == "__main__":
    typer.run(main)
