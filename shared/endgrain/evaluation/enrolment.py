"""Labelled photos as templates."""

from dataclasses import dataclass
from pathlib import Path

from endgrain.basics.domain import Stage
from endgrain.evaluation.labels import Labelled
from endgrain.imaging.decode import UnreadablePhoto, read_photo
from endgrain.pipelines import DEFAULT, Pipeline


@dataclass(frozen=True)
class Sample:
    name: str
    log: str
    stage: Stage
    template: bytes | None
    problem: str | None = None
    """Why there is no template. Such a photo counts as a miss."""


def enrol(photo: Labelled, pipeline: Pipeline = DEFAULT) -> Sample:
    """A log's two ends count as two logs, because no picture joins them."""
    return sample_of(photo.path, photo.name, f"{photo.log}/{photo.end}", photo.stage, pipeline)


def sample_of(photo: Path | bytes, name: str, log: str, stage: Stage, pipeline: Pipeline = DEFAULT) -> Sample:
    try:
        patch = pipeline.largest_patch(read_photo(photo) if isinstance(photo, Path) else photo, stage)
    except UnreadablePhoto as error:
        return Sample(name, log, stage, None, str(error))
    return Sample(name, log, stage, pipeline.make_templates([patch])[0])
