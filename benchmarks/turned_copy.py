"""Copies a labelled folder with each photo turned at random and reduced, for `trace` or `evaluate`."""

import random
import shutil
from pathlib import Path

import typer
from PIL import Image, ImageOps


def main(source: Path, out: Path, longest_side: int = 800, seed: int = 1) -> None:
    rng = random.Random(seed)
    for path in sorted(source.glob("*/*.jpg")):
        turned = ImageOps.exif_transpose(Image.open(path)).rotate(
            rng.uniform(0, 360), Image.BICUBIC, expand=True
        )
        turned.thumbnail((longest_side, longest_side))
        (out / path.parent.name).mkdir(parents=True, exist_ok=True)
        turned.save(out / path.relative_to(source), quality=90)
    shutil.copyfile(source / "truth.csv", out / "truth.csv")


if __name__ == "__main__":
    typer.run(main)
