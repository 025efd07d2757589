"""Trains the shipped leaf finder on pasted scenes. Half of the foliage and other photos are kept back."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from leaves_data import backdrops, sprite_of, studio_photos
from numpy.random import Generator
from safetensors.torch import save_file
from torch.nn import functional

from endgrain.basics.arrays import Array
from endgrain.cli.output import track
from endgrain.cli.runtime import start_models
from endgrain.leaves import weights
from endgrain.leaves.finder import GRID, SIDE, FinderHead, Marks, squared, tokens_of
from endgrain.leaves.masks import box_around, cropped, reduced
from endgrain.simulate.leaf_scenes import AUTUMN, Props, Setting, Sprite, leaf_scene, recoloured
from endgrain.simulate.leaves import KNOWN, draw_leaf
from endgrain.simulate.noise import shade, smooth
from endgrain.vision import runtime
from endgrain.vision.pretrained import as_input

SHAPE = (300, 400)
BATCH = 16
SETTINGS = (*Setting, Setting.HAND, Setting.TWIG, Setting.PHOTO)
WITHOUT_LEAF, REAL_FOLIAGE = 0.12, 0.02
"""Shares of the scenes. Real foliage has no outlines, and teaches only that it has leaves."""

Sample = tuple[Array, Array, bool]
"""A picture, its subject's opacity, and whether it shows a leaf."""


def varied(leaf: Sprite, rng: Generator) -> Sprite:
    """Studio leaves are all evenly lit and of much the same green."""
    colours, opacity = leaf
    if rng.random() < 0.15:
        colours = recoloured(leaf, rng.choice(AUTUMN))[0]
    gain = np.exp(rng.uniform(-1.3, 0.5) + rng.normal(0, [0.2, 0.05, 0.35]))
    colours = shade(
        cv2.transform(colours, np.diag(gain)), rng.uniform(0, 0.3) * smooth(rng, opacity.shape, 3)
    )
    size = (np.array(opacity.shape[::-1]) * rng.uniform(0.75, 1.25, 2)).astype(int).tolist()
    return cv2.resize(colours, size), cv2.resize(opacity, size)


def samples(data: Path, rng: Generator) -> Iterator[Sample]:
    studio = [sprite_of(path) for path in studio_photos(data)]
    leaves = [(reduced(colours, 280), reduced(opacity, 280)) for colours, opacity in studio]
    leaves += [leaf for leaf in leaves if leaf[1].mean() < 0.3 or min(leaf[1].shape) < 50]  # needles
    leaves += [draw_leaf(species, rng) for species in KNOWN.values()]
    litter = [(reduced(colours, 110), reduced(opacity, 110)) for colours, opacity in studio]
    foliage = backdrops(sorted((data / "backgrounds").glob("*.jpg"))[::2])
    things = sorted((data / "not-wood").glob("*.[jJ]*"))[::2]
    wood = [*sorted((data / "logs/piles/train").glob("*.jpg"))[::4]]
    wood += sorted((data / "logs/faces/train").glob("*.jpg"))[::12]
    others = backdrops(things + wood)
    farther = [reduced(np.tile(photo, (2, 2, 1)), 900) for photo in foliage]
    anywhere, leafless = Props(foliage * 2 + farther * 4 + others, litter), Props(others, [])
    while True:
        draw, setting = rng.random(), SETTINGS[rng.integers(len(SETTINGS))]
        if draw < REAL_FOLIAGE:
            yield *leaf_scene(None, Setting.PHOTO, Props(foliage, litter), SHAPE, rng), True
        elif draw < REAL_FOLIAGE + WITHOUT_LEAF:
            setting = Setting.PHOTO if setting in (Setting.FLOOR, Setting.TWIG) else setting
            yield *leaf_scene(None, setting, leafless, SHAPE, rng), False
        else:
            leaf = varied(leaves[rng.integers(len(leaves))], rng)
            picture, subject = leaf_scene(leaf, setting, anywhere, SHAPE, rng)
            if rng.random() < 0.55 and subject.max() > 0.5:  # the closer look
                box = box_around(subject > 0.5)
                box = (box + rng.normal(0, 0.04, 4) * np.repeat(box[1::2] - box[::2], 2)).clip(0)
                picture, subject = cropped(picture, box), cropped(subject, box)
            yield picture, subject, True


def loss_of(marks: Marks, subjects: torch.Tensor, has_leaf: torch.Tensor) -> torch.Tensor:
    outlined = subjects.sum(dim=(1, 2, 3)) > 0
    fine, rough, subjects = marks.fine[outlined].float(), marks.rough[outlined].float(), subjects[outlined]
    shares = fine.sigmoid()
    overlap = (shares * subjects).sum(dim=(1, 2, 3)) / (shares + subjects).sum(dim=(1, 2, 3))
    entropy = functional.binary_cross_entropy_with_logits
    return (
        2 * entropy(fine, subjects)
        + (1 - 2 * overlap).mean()
        + entropy(rough, functional.avg_pool2d(subjects, SIDE // GRID))
        + 0.3 * entropy(marks.presence.float(), 0.01 + 0.98 * has_leaf)
    )


def main(data: Path, out: Path = weights.FINDER, scenes: int = 6000, steps: int = 2600) -> None:
    start_models()
    torch.manual_seed(0)
    drawn = samples(data, np.random.default_rng(0))
    pictures, subjects = (
        np.empty((scenes, SIDE, SIDE, 3), np.uint8),
        torch.empty(scenes, 1, SIDE, SIDE).half(),
    )
    tokens, has_leaf = torch.empty(scenes, 1 + GRID**2, 768, dtype=torch.bfloat16), torch.empty(scenes)
    for row in track(range(scenes), "Drawing scenes"):
        picture, subject, has_leaf[row] = next(drawn)
        pictures[row], subjects[row, 0] = squared(picture), torch.tensor(squared(subject))
        with torch.no_grad():
            tokens[row] = tokens_of(as_input(pictures[row : row + 1]))[0]
    head = runtime.placed(FinderHead())
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.1)
    for _ in track(range(steps), "Training"):
        rows = torch.randint(scenes, (BATCH,))
        seen, wanted = as_input(pictures[rows.numpy()]), subjects[rows].to(runtime.device()).float()
        with runtime.mixed_precision():
            kept = functional.dropout(torch.ones(BATCH, 1, 768, dtype=tokens.dtype), 0.15)
            marks = head(seen, (tokens[rows] * kept).to(seen.device, runtime.precision()))
        optimiser.zero_grad()
        torch.autograd.backward(loss_of(marks, wanted, has_leaf[rows].to(seen.device)))
        optimiser.step()
        schedule.step()
    save_file({name: value.contiguous() for name, value in head.state_dict().items()}, out)


if __name__ == "__main__":
    typer.run(main)
