"""The steps that a photo takes. Each is a Celery task and a queue of the same name."""

from enum import IntEnum, StrEnum
from typing import NamedTuple


class Step(StrEnum):
    SEGMENT = "segment"
    EMBED = "embed"
    """Makes the templates of a pile's next few faces. `segment` makes any other photo's."""
    MATCH = "match"
    LEAF = "leaf"


class Urgency(IntEnum):
    """Who is waiting. Jobs and spooled frames store these numbers, so they are not the order of service."""

    PERSON = 0
    CAMERA = 1
    """The line: a live frame from a receiver's camera."""
    BULK = 2


FEW_PHOTOS = 20


def urgency_of(photo_count: int) -> Urgency:
    return Urgency.PERSON if photo_count <= FEW_PHOTOS else Urgency.BULK


class Lane(NamedTuple):
    """Each step has one for the line, and one that all other jobs share. A message names only its lane."""

    step: Step
    is_line: bool = False

    @classmethod
    def of(cls, step: str, urgency: int) -> "Lane":
        return cls(Step(step), urgency == Urgency.CAMERA)

    @property
    def queue(self) -> str:
        return f"{self.step}-line" if self.is_line else self.step.value

    def then(self, step: Step) -> "Lane":
        """A pile is no log on the line, whichever camera took it."""
        return Lane(step, self.is_line and step is not Step.EMBED)


def questions_for(step: Step, part: int = 1) -> str:
    """The queue for work that is no job, such as a search by photo. Each part of the gallery has one."""
    return f"{step}-{part}" if part > 1 else f"{step}-questions"


LEAF_STAGE = "leaf"
"""Stands in `photos.stage` for a photo of a leaf."""


def first_step(stage: str) -> Step:
    return Step.LEAF if stage == LEAF_STAGE else Step.SEGMENT
