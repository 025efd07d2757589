"""Labelled photos as templates."""

from dataclasses import dataclass
from pathlib import Path

from endgrain.domain import Stage
from endgrain.evaluation.labels import Labelled
from endgrain.imaging.decode import UnreadablePhoto, read_photo
from endgrain.vision.faces import largest_patch
from endgrain.vision.template import make_templates


@dataclass(frozen=True)
class Sample:
    name: str
    log: str
    stage: Stage
    template: bytes | None
    problem: str | None = None
    """Why there is no template. Such a photo counts as a miss."""


def enrol(photo: Labelled) -> Sample:
    return sample_of(photo.path, photo.name, photo.log, photo.stage)


def sample_of(photo: Path | bytes, name: str, log: str, stage: Stage) -> Sample:
    try:
        patch = largest_patch(read_photo(photo) if isinstance(photo, Path) else photo)
    except UnreadablePhoto as error:
        return Sample(name, log, stage, None, str(error))
    return Sample(name, log, stage, make_templates([patch])[0])
