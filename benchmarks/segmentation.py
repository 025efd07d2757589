"""Measures outlines against `outlines.json`, and faces in piles against YOLO labels."""

import json
from pathlib import Path

import numpy as np
import torch
import typer
from scipy.optimize import linear_sum_assignment
from torchvision.ops import box_iou

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json
from endgrain.cli.runtime import start_pipeline
from endgrain.imaging.decode import decode
from endgrain.pipelines import Pipeline
from endgrain.training.annotations import read_annotations
from endgrain.training.sources import rasterise


def outline_ious(pipeline: Pipeline, index: Path, prefix: str = "") -> dict[str, float]:
    ious = {}
    for name, polygon in json.loads(index.read_text()).items():
        if name.startswith(prefix):
            data = (index.parent / name).read_bytes()
            size = decode(data, 64).size
            true = rasterise([np.array(polygon) * size], size[::-1]) > 0
            found = (
                rasterise(
                    [np.array(face.polygon) for face in pipeline.find_faces(data, Stage.SAWMILL)[:1]],
                    size[::-1],
                )
                > 0
            )
            ious[name] = round(float((true & found).sum() / (true | found).sum()), 3)
    return ious


def pile_counts(pipeline: Pipeline, folder: Path) -> dict[str, float]:
    """A face is right when its box and a label's, paired one to one, have an IoU of 0.5."""
    right = found = labelled = 0
    for photo in read_annotations(folder, sorted(folder.iterdir())):
        path = photo.path
        ours = _boxes([np.array(face.polygon) for face in pipeline.find_faces(path.read_bytes())])
        theirs = _boxes(photo.read(10_000).outlines)
        close = (box_iou(ours, theirs) >= 0.5).numpy()
        right += int(close[linear_sum_assignment(close, maximize=True)].sum())
        found, labelled = found + len(ours), labelled + len(theirs)
    return {
        "right": right,
        "found": found,
        "labelled": labelled,
        "f1": round(2 * right / (found + labelled), 4),
    }


def _boxes(outlines: list[Array]) -> torch.Tensor:
    return (
        torch.tensor([[*points.min(axis=0), *points.max(axis=0)] for points in outlines])
        .reshape(-1, 4)
        .float()
    )


def main(data: Path) -> None:
    """For the pipeline that the settings name."""
    pipeline, _ = start_pipeline(threads=1)
    logs = data / "logs"
    for folder, prefix in (("oak", "sawmill/"), ("scenes", "")):
        ious = outline_ious(pipeline, logs / folder / "outlines.json", prefix)
        print_json({"set": folder, "mean_iou": round(float(np.mean(list(ious.values()))), 4), "each": ious})
    print_json({"set": "piles", **pile_counts(pipeline, logs / "piles/test")})
    empty = [path for folder in ("backgrounds", "formats/photos") for path in (data / folder).rglob("*.jpg")]
    with_faces = [path.name for path in sorted(empty) if pipeline.find_faces(path.read_bytes())]
    print_json({"set": "no logs", "photos": len(empty), "with_a_face": with_faces})


if __name__ == "__main__":
    typer.run(main)
