"""A supply chain with known truth, as folders of photos."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from endgrain.basics.domain import Stage
from endgrain.simulate.backdrops import bench, conveyor, forest_floor
from endgrain.simulate.camera import Scene, photograph, to_jpeg
from endgrain.simulate.cut import saw
from endgrain.simulate.marks import label
from endgrain.simulate.tree import Stand, Tree
from endgrain.simulate.weather import weather

FRAME = (768, 1024)
LOGS_PER_STAND = 50
STAGES = (Stage.FOREST, Stage.SAWMILL, Stage.DISC)
STREAMS = {stage: number for number, stage in enumerate((*STAGES, Stage.STUMP))}


def log_photos(
    seed: int, number: int, stages: Sequence[Stage], trimmed: bool = False
) -> Iterator[tuple[Stage, bytes]]:
    """One log's photos. Every fifth log misses the forest, and every third carries the same label.

    The sawmill sees the forest's cut, weathered, or a new cut if the log is `trimmed`.
    The disc is sawn off that end, and is its mirror image with a surface of its own. The stump is such a
    mirror image of the forest's cut.
    """

    def stream(*key: int) -> np.random.Generator:
        return np.random.default_rng([seed, *key])

    rng = stream(0, number)
    tree = Tree(rng, Stand.random(stream(1, number // LOGS_PER_STAND)))
    felled = saw(rng, tree)
    if number % 3 == 0:
        felled = label(stream(2)).put_on(rng, felled)
    max_tilt = 35 if trimmed else 20
    for stage in stages:
        rng = stream(3, number, STREAMS[stage])
        if stage is Stage.FOREST and number % 5 != 4:
            yield stage, photograph(rng, felled, forest_floor(rng, FRAME), max_tilt)
        elif stage is Stage.SAWMILL:
            cut = saw(rng, tree, height=1) if trimmed else weather(rng, felled)
            yield stage, photograph(rng, cut, conveyor(stream(4), FRAME), max_tilt)
        elif stage is Stage.DISC:
            cut = saw(rng, tree, height=1 if trimmed else 0.1).mirrored()
            yield stage, photograph(rng, cut, bench(stream(5), FRAME), max_tilt)
        elif stage is Stage.STUMP:
            cut = saw(rng, tree, height=0.1).mirrored()
            yield stage, photograph(rng, cut, forest_floor(rng, FRAME), max_tilt)


def write_chain(
    folder: Path, logs: int = 12, seed: int = 1, stages: Sequence[Stage] = STAGES, trimmed: bool = False
) -> dict[str, str]:
    """Writes `folder/<stage>/*.jpg` and `truth.csv`, and returns each photo's true log."""
    truth = {}
    for number in range(logs):
        for stage, jpeg in log_photos(seed, number, stages, trimmed):
            name = f"{stage}/{np.random.default_rng([seed, 6, number, STREAMS[stage]]).bytes(4).hex()}.jpg"
            (folder / stage).mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(jpeg)
            truth[name] = f"log-{number:04}"
    with (folder / "truth.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("photo", "log"), *sorted(truth.items())])
    return truth


def empty_scene(seed: int) -> bytes:
    """A JPEG with no log in it."""
    rng = np.random.default_rng(seed)
    return to_jpeg(Scene((forest_floor, conveyor, bench)[seed % 3](rng, FRAME)).expose(rng))
