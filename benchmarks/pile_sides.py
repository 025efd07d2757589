"""How often a pile's two sides are joined, and how often photos that are not its two sides are."""

import csv
import time
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import typer
from numpy.random import Generator

from endgrain.basics.arrays import Array
from endgrain.cli.output import print_json
from endgrain.loads.sides import opposite_ends
from endgrain.simulate.pile import stacked
from endgrain.simulate.sides import Side, SidePhoto, both_sides, other_side, photographed
from endgrain.vision.outline import Outline

ASSORTMENTS = {"mixed": (160, 360), "sorted": (220, 300), "equal": (255, 265)}
"""The logs' middle diameters."""
COUNTS = (20, 50, 100)
SHIFTS = (0.05, 0.2)
CIRCLE = np.array([(np.cos(turn), np.sin(turn)) for turn in np.arange(16) * np.pi / 8])

Trial = tuple[str, bool, SidePhoto, SidePhoto]
"""Its kind, whether the photos are one pile's two sides, and the photos."""


def photo(rng: Generator, side: Side) -> SidePhoto:
    """One in three is cropped."""
    return photographed(rng, side, rng.uniform(0.65, 0.9) if rng.random() < 1 / 3 else 1)


def simulated(rng: Generator, piles: int) -> Iterator[Trial]:
    for name, limits in ASSORTMENTS.items():
        for count in COUNTS * piles:
            diameters, shift = rng.uniform(*limits, count), rng.uniform(*SHIFTS)
            width = 260 * np.sqrt(count) * rng.uniform(1.1, 1.8)
            front, back = both_sides(rng, diameters, width, shift)
            twin = both_sides(rng, rng.permutation(diameters), width, shift)
            yield f"two sides, {count} {name}", True, photo(rng, front), photo(rng, back)
            yield f"same side, {name}", False, photo(rng, front), photo(rng, front)
            # The twin's back is the harder, since both piles were stacked from the same corner.
            for side in twin:
                yield f"twin bunks, {name}", False, photographed(rng, front), photographed(rng, side)


def tight_poles(rng: Generator, piles: int) -> Iterator[Trial]:
    """Poles that hardly taper or shift, so that two bunks are stacked almost as mirror images."""
    for count in COUNTS * piles:
        width, twins = 112 * np.sqrt(count) * rng.uniform(1.1, 1.8), []
        for flip in (1, -1):
            diameters = rng.normal(100, 1, count)
            centres = stacked(rng, diameters.tolist(), width)[:, :2] * (flip, 1)
            twins.append(photographed(rng, Side(centres, diameters)))
        yield "twin bunks, tight poles", False, twins[0], twins[1]


def labelled(file: Path) -> SidePhoto:
    """A box stands for the ellipse in it."""
    rows = [np.array(line.split()[1:], float).reshape(-1, 2) for line in file.read_text().splitlines()]
    return numbered([6400 * (row[0] + CIRCLE * row[1] / 2 if len(row) == 2 else row) for row in rows])


def numbered(outlines: list[Array]) -> SidePhoto:
    return SidePhoto([each.round().astype(int).tolist() for each in outlines], list(range(len(outlines))))


def unstretched(seen: SidePhoto) -> Side:
    outlines = [Outline(np.array(each, float)) for each in seen.polygons]
    stretch = np.median([each.ellipse / (each.diameter / 2) for each in outlines], axis=0)
    centres = np.array([each.centre for each in outlines]) @ np.linalg.inv(stretch)
    return Side(centres, np.array([each.diameter for each in outlines]))


def real(rng: Generator, folder: Path, repeats: int, most_pairs: int) -> Iterator[Trial]:
    """No photo is mirrored for a false trial, so a pile that recurs is the same side, and still false."""
    piles = [labelled(file) for file in sorted(folder.glob("*.txt"))]
    for pile in piles * repeats:
        back = other_side(rng, unstretched(pile), rng.uniform(*SHIFTS))
        yield "real layout, made-up other side", True, pile, photo(rng, back)
        yield "real layout, same side", False, pile, photo(rng, unstretched(pile))
    for first, second in rng.permutation(list(combinations(range(len(piles)), 2)))[:most_pairs]:
        yield "two real photos", False, piles[first], piles[second]


def bundle(folder: Path) -> Iterator[Trial]:
    """The segmenter's outlines in the three photos of one side."""
    from endgrain.cli.runtime import start_pipeline

    pipeline, _ = start_pipeline(threads=1)
    with (folder / "faces.csv").open() as file:
        names = sorted({point["photo"] for point in csv.DictReader(file)})
    found = [pipeline.find_faces((folder / name).read_bytes()) for name in names]
    for first, second in combinations([numbered([np.array(f.polygon) for f in each]) for each in found], 2):
        yield "bundle, same side", False, first, second


def report(trials: Iterator[Trial]) -> None:
    results: dict[tuple[str, bool], list[tuple[int, int, int, int, float]]] = {}
    for kind, true, first, second in trials:
        start = time.process_time()
        pairs = opposite_ends(first.polygons, second.polygons)
        seconds = time.process_time() - start
        right = sum(first.logs[one] == second.logs[other] for one, other in pairs)
        counted, seen = len(first.logs) + len(second.logs) - len(pairs), len({*first.logs, *second.logs})
        results.setdefault((kind, true), []).append((len(pairs), right, counted, seen, seconds))
    for (kind, true), rows in sorted(results.items()):
        table = np.array(rows)
        paired, correct, counts, logs, _ = table[table[:, 0] > 0].T
        line = {"kind": kind, "trials": len(rows), "joined": len(paired)}
        if true and len(paired):
            errors = 100 * (counts / logs - 1)
            line |= {
                "count_error_percent": {"mean": round(abs(errors).mean(), 1)}
                | {"lowest": round(errors.min(), 1), "highest": round(errors.max(), 1)},
                "right_pairs_percent": round(100 * correct.sum() / paired.sum(), 1),
            }
        print_json(line | {"most_core_seconds": round(table[:, -1].max(), 2)})


def large(rng: Generator) -> Iterator[Trial]:
    for _ in range(3):
        front, back = both_sides(rng, rng.uniform(*ASSORTMENTS["mixed"], 500), 10_000)
        yield "two sides, 500 mixed", True, photographed(rng, front), photographed(rng, back)


def main(logs: Path, split: str = "test", seed: int = 2000, piles: int = 50, most_pairs: int = 300) -> None:
    """`logs` holds `piles` and `bundle`. The constants were chosen on `train`, with seeds below 100."""
    rng = np.random.default_rng(seed)
    report(simulated(rng, piles))
    report(tight_poles(rng, piles))
    report(large(rng))
    report(real(rng, logs / "piles" / split, 3, most_pairs))
    if split == "test":
        report(bundle(logs / "bundle"))


if __name__ == "__main__":
    typer.run(main)
