"""Labelled photos as templates."""

from dataclasses import dataclass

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
    try:
        return Sample(
            photo.name, photo.log, photo.stage, make_templates([largest_patch(read_photo(photo.path))])[0]
        )
    except UnreadablePhoto as error:
        return Sample(photo.name, photo.log, photo.stage, None, str(error))
