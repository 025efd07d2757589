"""Simulated and semi-synthetic samples, made in memory, for the accuracy benchmarks."""

from pathlib import Path

import numpy as np

from endgrain.basics.domain import Stage
from endgrain.cli.output import track
from endgrain.evaluation.enrolment import Sample, sample_of
from endgrain.simulate.backdrops import bench, conveyor
from endgrain.simulate.camera import photograph
from endgrain.simulate.chain import FRAME, log_photos
from endgrain.simulate.cut import saw
from endgrain.simulate.negatives import HARD_NEGATIVES
from endgrain.simulate.tree import Stand, Tree
from endgrain.training.sources import read_cutouts


def trimmed_logs(count: int, seed: int) -> list[Sample]:
    """Forest photos, then the sawmill's photos of new cuts. A fifth of the logs miss the forest."""
    samples = [
        sample_of(jpeg, f"{stage}/{number}", str(number), stage)
        for number in track(range(count), "Simulating logs")
        for stage, jpeg in log_photos(seed, number, (Stage.FOREST, Stage.SAWMILL), trimmed=True)
    ]
    return sorted(samples, key=lambda sample: sample.stage.order)


def identical_series(count: int, seed: int) -> list[Sample]:
    """Different trees that all have one age and one ring-width series."""
    rng = np.random.default_rng(seed)
    stand = Stand.random(rng, individuality=0)
    photos = (photograph(rng, saw(rng, Tree(rng, stand)), conveyor(rng, FRAME)) for _ in range(count))
    return [sample_of(jpeg, str(number), str(number), Stage.FOREST) for number, jpeg in enumerate(photos)]


def planed_discs(count: int, seed: int) -> list[Sample]:
    """Different trees of one plantation, with bold rings and no surface."""
    rng = np.random.default_rng(seed)
    stand = Stand.random(rng, individuality=0.08, age=20)
    photos = (
        photograph(rng, saw(rng, Tree(rng, stand), planed=True), bench(rng, FRAME), 5) for _ in range(count)
    )
    return [sample_of(jpeg, str(number), str(number), Stage.DISC) for number, jpeg in enumerate(photos)]


def hard_negatives(faces: Path, pairs: int, seed: int) -> dict[str, list[Sample]]:
    """For each kind, samples in which each even one and the next are a pair of different logs."""
    cuts, kinds = read_cutouts(faces, 680), {}
    for number, (kind, make) in enumerate(HARD_NEGATIVES.items()):
        rng, kinds[kind] = np.random.default_rng([seed, number]), []
        for pair in track(range(pairs), kind):
            first, second = rng.choice(len(cuts), 2, replace=False)
            for stage, jpeg in zip(
                (Stage.FOREST, Stage.SAWMILL), make(rng, cuts[first], cuts[second]), strict=True
            ):
                kinds[kind].append(sample_of(jpeg, f"{stage}/{pair}", f"{stage}/{pair}", stage))
    return kinds
