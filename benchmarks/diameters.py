"""The error in diameter and volume on simulated piles, for each kind of scale.

With the true outlines it is the error of the geometry alone; with the segmenter's, that of the product.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import typer

from endgrain.cli.output import print_json
from endgrain.cli.runtime import start_pipeline
from endgrain.loads.diameters import measure_faces
from endgrain.loads.terms import Dimensions, KnownLength
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.pile import Pile, Viewpoint, felled_logs
from endgrain.vision.outline import Outline

SIZE, WIDTH_MM = (4000, 3000), 2400
VIEWS = {"square on": (0, 0, 0), "slanted": (30, 10, 0), "slanted, uneven ends": (30, 10, 50)}
"""The most yaw and pitch in degrees, and the spread of the ends' depth in millimetres."""
CLICK_PIXELS, SHEET_TILT_DEGREES = 3, 2


def main(piles: int = 6, logs: int = 40, seed: int = 1) -> None:
    pipeline, _ = start_pipeline(threads=1)
    pairs = defaultdict(list)
    for number in range(piles):
        rng = np.random.default_rng([seed, number])
        wood = felled_logs(rng, rng.uniform(160, 360, logs), side=480)
        for view, (yaw, pitch, stagger) in VIEWS.items():
            pile = Pile(rng, wood, WIDTH_MM, stagger)
            # Above a log of the top row, as far out as that log happens to lie.
            pile.add_marker(rng, pile.centres[rng.integers(logs - 4, logs)] - (0, 260, 2), SHEET_TILT_DEGREES)
            camera = pile.camera(SIZE, *rng.choice([-1, 1], 2) * rng.uniform(0.5, 1, 2) * (yaw, pitch), 0.8)
            photo, known = to_jpeg(pile.photograph(rng, camera)), _known_length(rng, pile, camera)
            found = [face.polygon for face in pipeline.find_faces(photo)]
            for outlines, polygons in (("true", pile.outlines(camera)), ("segmenter", found)):
                truth = _true_diameters(pile, camera, polygons)
                for scale, diameters in _measured(photo, polygons, known, camera.millimetres_per_pixel):
                    if each := [(diameters[n], true) for n, true in truth.items() if diameters[n]]:
                        pairs[outlines, view, scale].append(np.array(each))
    for (outlines, view, scale), by_pile in sorted(pairs.items()):
        errors = np.concatenate([each[:, 0] / each[:, 1] - 1 for each in by_pile])
        volumes = [(each[:, 0] ** 2).sum() / (each[:, 1] ** 2).sum() - 1 for each in by_pile]
        figures = {
            "mean_error": np.abs(errors).mean(),
            "bias": errors.mean(),
            "error_95": np.quantile(np.abs(errors), 0.95),
            "worst_volume_error": np.abs(volumes).max(),
        }
        case = {
            "outlines": outlines,
            "view": view,
            "scale": scale,
            "measured": len(errors),
            "of": piles * logs,
        }
        print_json(case | {f"{name}_percent": round(100 * value, 1) for name, value in figures.items()})


def _known_length(rng: np.random.Generator, pile: Pile, camera: Viewpoint) -> KnownLength:
    """A tape between the middles of the outermost logs."""
    ends = pile.centres[[pile.centres[:, 0].argmin(), pile.centres[:, 0].argmax()]]
    (x1, y1), (x2, y2) = camera.project(ends) + rng.normal(0, CLICK_PIXELS, (2, 2))
    return KnownLength(x1=x1, y1=y1, x2=x2, y2=y2, millimetres=np.linalg.norm(ends[0] - ends[1]))


def _true_diameters(pile: Pile, camera: Viewpoint, polygons: list) -> dict[int, float]:
    return {
        place: log.diameter
        for log, centre in zip(pile.logs, camera.project(pile.centres), strict=True)
        for place, polygon in enumerate(polygons)
        if Outline(np.array(polygon, float)).contains(centre)
    }


def _measured(photo: bytes, polygons: list, known: KnownLength, scale: float) -> Iterator[tuple[str, list]]:
    yield "scale without correction", [Outline(np.array(each, float)).diameter * scale for each in polygons]
    for name, given in (
        ("marker", Dimensions()),
        ("known length", Dimensions(known_length=known)),
        ("scale", Dimensions(millimetres_per_pixel=scale)),
    ):
        if found := measure_faces(photo, polygons, given):
            yield name, found.millimetres


if __name__ == "__main__":
    typer.run(main)
