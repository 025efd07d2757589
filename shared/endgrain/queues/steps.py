"""The steps that a photo takes. Each is a Celery task and a queue of the same name."""

from enum import IntEnum, StrEnum
from typing import NamedTuple


class Step(StrEnum):
    SEGMENT = "segment"
    EMBED = "embed"
    """Only release 0.1.0 left jobs here. They are done as `segment`, which now embeds too."""
    MATCH = "match"
    LEAF = "leaf"


class Urgency(IntEnum):
    """Who is waiting. Workers take the lowest first, at every step."""

    PERSON = 0
    CAMERA = 1
    BULK = 2


FEW_PHOTOS = 20


def urgency_of(photo_count: int) -> Urgency:
    return Urgency.PERSON if photo_count <= FEW_PHOTOS else Urgency.BULK


class Lane(NamedTuple):
    """Where jobs wait, first in and first out. A message names only its lane."""

    step: Step
    urgency: Urgency


def queue_of(step: Step, part: int = 1) -> str:
    """Each part of the gallery has a `match` queue of its own."""
    return f"{step}-{part}" if step is Step.MATCH and part > 1 else step.value


LEAF_STAGE = "leaf"
"""Stands in `photos.stage` for a photo of a leaf."""


def first_step(stage: str) -> Step:
    return Step.LEAF if stage == LEAF_STAGE else Step.SEGMENT
