"""Counts a real bundle from the layout of its faces alone, as if all were too small to identify."""

import csv
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import typer

from endgrain.cli.output import print_json
from endgrain.cli.runtime import start_pipeline
from endgrain.loads.counting import count_logs
from endgrain.loads.overlap import PileView


def main(folder: Path) -> None:
    """`folder` holds the photos and faces.csv, which gives a `photo`, `log`, `x` and `y` for each face."""
    pipeline, _ = start_pipeline(threads=1)
    with (folder / "faces.csv").open() as file:
        points = list(csv.DictReader(file))
    layouts, truth = {}, {}
    for name in sorted({point["photo"] for point in points}):
        polygons = [face.polygon for face in pipeline.find_faces((folder / name).read_bytes())]
        layouts[name] = PileView(polygons, [None] * len(polygons))
        truth |= {
            (name, face): point["log"]
            for face, outline in enumerate(layouts[name].outlines)
            for point in points
            if point["photo"] == name and outline.contains(np.array([point["x"], point["y"]], float))
        }
    for names in (*combinations(layouts, 2), tuple(layouts)):
        count = count_logs([layouts[name] for name in names])
        counted = [{truth.get((names[photo], face)) for photo, face in log} - {None} for log in count.logs]
        times = Counter(log for each in counted for log in each)
        print_json(
            {
                "faces": {name: len(layouts[name].polygons) for name in names},
                "count": len(count.logs),
                "at_least": count.at_least,
                "true_logs": len({point["log"] for point in points}),
                "counted_twice": sum(each > 1 for each in times.values()),
                "two_as_one": sum(len(each) > 1 for each in counted),
                "not_of_the_bundle": sum(not each for each in counted),
            }
        )


if __name__ == "__main__":
    typer.run(main)
