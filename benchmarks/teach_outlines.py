"""Outlines the faces of unlabelled piles with SAM 2.1, as YOLO polygons for `endgrain train segmenter`.

The segmenter in service proposes each face as a box. It needs `pip install transformers`.
"""

import shutil
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from transformers import Sam2Model, Sam2Processor

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Stage
from endgrain.cli.runtime import start_pipeline
from endgrain.imaging.decode import decode
from endgrain.vision import runtime
from endgrain.vision.outline import Outline, distinct, largest_outline

TEACHER = "facebook/sam2.1-hiera-tiny"
FACES_ACROSS = 7
"""A tile. The teacher's masks are only 256 cells wide."""


@torch.inference_mode()
def taught(
    teacher: Sam2Model, processor: Sam2Processor, pixels: Array, faces: list[Outline]
) -> list[Outline]:
    boxes = np.array([[*face.points.min(axis=0), *face.points.max(axis=0)] for face in faces])
    low = np.maximum(boxes[:, :2].min(axis=0) - 30, 0).astype(int)
    high = boxes[:, 2:].max(axis=0).astype(int) + 30
    tile = np.ascontiguousarray(pixels[low[1] : high[1], low[0] : high[0]])
    inputs = processor(images=tile, input_boxes=[(boxes - [*low, *low]).tolist()], return_tensors="pt")
    with runtime.mixed_precision():
        masks = teacher(**inputs, multimask_output=False).pred_masks[0, :, 0].float().numpy()
    found = []
    for face, mask in zip(faces, masks, strict=True):
        better = largest_outline(cv2.resize(mask, tile.shape[1::-1]) > 0)
        is_plausible = better and 0.8 < better.area / face.area < 1.3
        found.append(Outline(better.points + low) if is_plausible else face)
    return found


def main(photos: list[Path], out: Path) -> None:
    pipeline, _ = start_pipeline(threads=1)
    teacher, processor = Sam2Model.from_pretrained(TEACHER).eval(), Sam2Processor.from_pretrained(TEACHER)
    out.mkdir(parents=True, exist_ok=True)
    for path in photos:
        pixels = decode(path.read_bytes()).pixels
        faces = pipeline.segmenter.outlines(pixels, Stage.FOREST, np.inf)
        span = FACES_ACROSS * np.median([face.diameter for face in faces])
        corner = np.min([face.centre for face in faces], axis=0)
        tiles: dict[tuple[int, ...], list[Outline]] = {}
        for face in faces:
            tiles.setdefault(tuple((face.centre - corner) // span), []).append(face)
        outlines = distinct(
            [new for own in tiles.values() for new in taught(teacher, processor, pixels, own)]
        )
        rows = [(each.evenly_spaced(48) / pixels.shape[1::-1]).ravel().round(5) for each in outlines]
        (out / path.name).with_suffix(".txt").write_text(
            "".join(f"0 {' '.join(map(str, row))}\n" for row in rows)
        )
        shutil.copyfile(path, out / path.name)


if __name__ == "__main__":
    typer.run(main)
