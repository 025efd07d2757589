"""The leaves of a benchmark, with the slow part kept between runs."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from endgrain.basics.arrays import Array
from endgrain.cli.files import read_all
from endgrain.cli.runtime import start_models
from endgrain.imaging.decode import decode
from endgrain.leaves.backbones import backbone_for
from endgrain.leaves.collection import Skipped, Specimen, observed_with_copy
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.masks import cropped, reduced, shrunk, spread_from
from endgrain.leaves.plain import cut_from_surface
from endgrain.leaves.protocol import UNKNOWN, LeafSplit
from endgrain.leaves.recipe import Recipe
from endgrain.running.settings import cores
from endgrain.simulate.leaf_scenes import Props, Setting, Sprite, leaf_scene

Item, Result = TypeVar("Item"), TypeVar("Result")
Stage = Callable[[Path, np.random.Generator], bytes]
"""Makes another photo of a leaf."""

EARLY = 30
SCENE = (600, 800)
SWEDISH_KIN = (
    *("acer_platanoides", "populus_tremuloides", "quercus_robur"),
    *("tilia_cordata", "tilia_europaea", "ulmus_glabra", "ulmus_procera"),
)


def distinct_photos(folder: Path) -> list[Path]:
    """Of identical files, only the first."""
    first: dict[bytes, Path] = {}
    for path in sorted(folder.glob("*/*.jpg")):
        first.setdefault(path.read_bytes(), path)
    return list(first.values())


def cached(path: Path, compute: Callable[[], Result]) -> Result:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    result: Result = pickle.loads(path.read_bytes())
    return result


def in_threads(read: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    start_models(threads=1)
    return read_all(read, items, "Reading", cores())


class Source:
    """A folder of leaves. Settings are chosen on some rows, and figures given for the others."""

    def __init__(self, data: Path, name: str, cache: Path, recipe: Recipe) -> None:
        self.name, self.backbone, self._cache = name, backbone_for(recipe), cache / recipe.backbone / name
        self.paths = distinct_photos(data / "leaves" / name)
        self.species = np.array([path.parent.name for path in self.paths])
        self.places = np.arange(len(self.paths)) - np.searchsorted(self.species, self.species)
        self.for_settings = self.places < EARLY if name == "phone" else self.places % 3 == 0

    def leaves(self, rows: Array, style: str = "", stage: Stage | None = None) -> list[Specimen | Skipped]:
        """One for every row of the source. Those that were not asked for are skipped."""

        def read(row: int) -> Specimen | Skipped:
            path, observe = self.paths[row], self.backbone.observe
            may_teach = not stage and (self.name != "phone" or self.for_settings[row])
            try:
                photo = (
                    stage(path, np.random.default_rng([row, *style.encode()])) if stage else path.read_bytes()
                )
                seen = observed_with_copy(photo, observe) if may_teach else (observe(photo), None)
            except NoLeaf as error:
                return Skipped(path.parent.name, path.name, str(error))
            return Specimen(path.parent.name, path.name, *seen)

        leaves: list[Specimen | Skipped] = [Skipped(path.parent.name, path.name, "") for path in self.paths]
        wanted = np.unique(rows).tolist()
        found = in_threads(
            lambda row: cached(self._cache / style / f"{row}.pickle", partial(read, row)), wanted
        )
        for row, leaf in zip(wanted, found, strict=True):
            leaves[row] = leaf
        return leaves

    def early_against_late(self, seed: int, taught: int, tested: Array) -> LeafSplit:
        """Six species are taught from their earliest photos, and three others are unknown."""
        drawn = np.random.default_rng(seed).permutation(np.unique(self.species)).tolist()
        known = sorted(drawn[:6])
        labels = np.array([known.index(name) if name in known else UNKNOWN for name in self.species])
        train = np.flatnonzero((labels != UNKNOWN) & (self.places < taught))
        return LeafSplit(known, train, np.flatnonzero(np.isin(self.species, drawn[:9]) & tested), labels)


def studio_photos(data: Path) -> list[Path]:
    """Without the species that figures are given for: the phone's, and any that the scans may show."""
    reported = {*SWEDISH_KIN, *(folder.name for folder in (data / "leaves/phone").iterdir())}
    return [path for path in distinct_photos(data / "leaves/studio") if path.parent.name not in reported]


def field_species(data: Path) -> list[str]:
    """Those with three photos to teach from, and one to test. Nothing is fitted or chosen on them."""
    return sorted(each.name for each in (data / "leaves/field").iterdir() if len(list(each.iterdir())) > 3)


def foliage_photos(data: Path) -> list[Path]:
    """On the twig or the ground, without the species that figures are given for."""
    paths = [*distinct_photos(data / "leaves/twigs"), *distinct_photos(data / "leaves/field")]
    reported = field_species(data)
    return [path for path in paths if path.parent.name not in reported]


def sprite_of(path: Path) -> Sprite:
    """The leaf of a photo on a plain surface, with none of that surface left along its edge."""
    cutout = cut_from_surface(decode(path.read_bytes()).pixels, keep_shadows=False).cutout
    left, top, width, height = cv2.boundingRect((cutout.opacity > 0.5).astype(np.uint8))
    solid = shrunk(cutout.opacity > 0.9, 1)
    colours = np.where(solid[..., None], cutout.pixels, spread_from(cutout.pixels, solid, 3))
    box = np.array([top, top + height, left, left + width])
    return cropped(colours, box).copy(), cropped(cutout.opacity, box).copy()


def backdrops(paths: Sequence[Path]) -> list[Array]:
    return [reduced(decode(path.read_bytes(), 900).pixels, 900) for path in paths]


def props_of(data: Path, held_out: bool) -> Props:
    """The finder has learnt from every second photo of foliage."""
    foliage = backdrops(sorted((data / "backgrounds").glob("*.jpg"))[held_out::2])
    return Props(foliage, [sprite_of(path) for path in studio_photos(data)[::8]])


def pasted(settings: Sequence[Setting], props: Props, path: Path, rng: np.random.Generator) -> bytes:
    picture, _ = leaf_scene(sprite_of(path), settings[rng.integers(len(settings))], props, SCENE, rng)
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
