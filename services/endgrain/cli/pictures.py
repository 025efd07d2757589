"""Saving answers' pictures in a folder."""

import re
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from endgrain.cli.files import whole_file
from endgrain.cli.output import say

LONGEST_NAME = 50

PicturesOption = Annotated[
    Path | None, typer.Option(file_okay=False, help="Save each photo's answer as a picture in this folder.")
]


def save_picture(folder: Path, photo_name: str, jpeg: bytes) -> None:
    """It is named after its photo, and never takes the place of another file."""
    stem = re.sub(r"[^\w#-]+", "-", re.sub(r"\.\w{1,5}(?=#\d+$|$)", "", photo_name))[-LONGEST_NAME:].strip(
        "-"
    )
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"{stem or 'photo'}.answer{f'-{n}' if n > 1 else ''}.jpg" for n in count(1))
    path = next(path for path in paths if not path.exists())
    with whole_file(path) as file:
        file.write(jpeg)
    say(f"Saved {path}")
