"""The words and settings of piles. They load quickly, so that commands can be declared with them."""

import math
from enum import StrEnum
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from endgrain.basics.text import N_

SHORTEST_SPAN_PIXELS = 20

Coordinate = Annotated[float, Field(ge=0, le=100_000)]


class Outcome(StrEnum):
    """What became of a face. Where photos of one log disagree, the first of these holds."""

    FLAGGED = "flagged"
    REVIEW = "review"
    TRACED = "traced"
    BY_RECORD = "by_record"
    NEW = "new"
    RETAKE = "retake"


ATTESTED: Final = "attested"
CLAIMED: Final = "claimed"
Look = Outcome | Literal["attested", "claimed"]
"""How a face is marked. A traced face is `TRACED` only if its origin is proven."""


class ScaledBy(StrEnum):
    MARKER = "marker"
    KNOWN_LENGTH = "known_length"
    CAMERA = "camera"

    @property
    def label(self) -> str:
        return {
            ScaledBy.MARKER: N_("the marker"),
            ScaledBy.KNOWN_LENGTH: N_("a known length"),
            ScaledBy.CAMERA: N_("the camera's scale"),
        }[self]


class KnownLength(BaseModel):
    """Two points on the ends of the logs, in pixels of the upright photo, and how far apart they are."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    x1: Coordinate
    y1: Coordinate
    x2: Coordinate
    y2: Coordinate
    millimetres: float = Field(ge=20, le=100_000)

    @model_validator(mode="after")
    def _is_long_enough(self) -> Self:
        if math.hypot(self.x2 - self.x1, self.y2 - self.y1) < SHORTEST_SPAN_PIXELS:
            raise ValueError(f"the two points must be at least {SHORTEST_SPAN_PIXELS} pixels apart")
        return self


class Dimensions(BaseModel):
    """What a person knows of the sizes in a photo."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    known_length: KnownLength | None = None
    millimetres_per_pixel: float | None = Field(
        None, ge=0.001, le=100, description="The camera's scale, at the middle of the picture"
    )
    log_length_m: float | None = Field(None, ge=0.1, le=40)
    taper_mm_per_m: float | None = Field(
        None, ge=-50, le=50, description="How fast the logs thicken away from the camera"
    )

    @model_validator(mode="after")
    def _has_one_scale(self) -> Self:
        if self.known_length and self.millimetres_per_pixel:
            raise ValueError("give a known length or a scale, not both")
        return self
