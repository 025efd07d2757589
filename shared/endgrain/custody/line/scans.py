"""What a scanner says of a log, and what it is told."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from endgrain.basics.clocks import FIRST_YEAR
from endgrain.basics.text import folded
from endgrain.custody.common.records import Form
from endgrain.custody.common.words import Bark, FlagKind, Name, OriginGrade
from endgrain.custody.line.finding import Miss
from endgrain.db.database import AnyRow
from endgrain.loads.volume import LONGEST_M

Number = Annotated[Name, AfterValidator(lambda number: folded(number).upper())]
MOST_AHEAD = timedelta(minutes=1)
"""A scanner may lie before the camera. A time further ahead is a wrong zone's, and would be another log's."""


def _possible(time: datetime) -> datetime:
    now = datetime.now(UTC)
    if time.year < FIRST_YEAR or time > now + MOST_AHEAD:
        raise ValueError(f"it is now {now:%FT%TZ}, so check the scanner's clock and its offset")
    return time


class Measures(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    delivery: Name | None = Field(None, description="Left out, it is the one that is being unloaded")
    length_cm: float | None = Field(None, ge=10, le=100 * LONGEST_M)
    diameter_mm: float | None = Field(
        None, ge=10, le=5000, description="At the middle, unless a taper is given"
    )
    taper_mm_per_m: float | None = Field(
        None, ge=-100, le=100, description="How the diameter grows from the end where it was measured"
    )
    volume_m3: float | None = Field(
        None, gt=0, le=100, description="Left out, it follows from the three above"
    )
    bark: Bark = Field(Bark.UNDER, description="Of the diameter and the volume")


class Scan(Measures, Form):
    camera: Name
    number: Number = Field(description="The scanner's own. It may come round again")
    passed_at: Annotated[AwareDatetime, AfterValidator(_possible)] | None = Field(
        None, description="When the log was before the camera. It is required without pictures"
    )


class Answer(BaseModel):
    log: str | None = Field(None, description="Null if the log was not identified")
    origin_grade: OriginGrade | None = Field(None, description="Null until the answer is final")
    sites: list[str] = []
    flags: list[FlagKind] = Field([], description="The open ones, of both its ends")
    in_review: bool = False
    other_end: str | None = None
    problem: Miss | None = Field(None, description="Why it was not identified")


class LineLog(Answer):
    id: int
    camera: str
    number: str
    final: bool = Field(description="It is then never changed. Later changes come through `/changes`")
    photos: list[int] = Field(description="The ids of the pictures that came with it")
    measures: Measures
    received_at: datetime
    answered_at: datetime | None

    @classmethod
    def of(cls, row: AnyRow) -> "LineLog":
        stored = row._mapping
        return cls(
            **{name: stored[name] for name in ("id", "camera", "number", "received_at", "answered_at")},
            **row.answer or {},
            final=row.answer is not None,
            photos=row.photo_ids,
            measures=Measures(**stored),
        )
