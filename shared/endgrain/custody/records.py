"""Sites, deliveries and tagged logs, as users give them."""

import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from endgrain.custody.plots import Geometry, clean_plot
from endgrain.custody.words import Name, Note
from endgrain.dates import zone_named


def _iso_time(text: str) -> str:
    return datetime.datetime.fromisoformat(text).isoformat()


Country = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2}$", to_upper=True)]
MOST_DECLARED = 20_000


class Form(BaseModel):
    """Filled in by a person, so a field may come blank."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if not isinstance(value, str) or value.strip()}


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Site(Record):
    name: Name
    supplier: Note | None = None
    country: Country | None = Field(None, description="ISO 3166 alpha-2")
    permit: Note | None = None
    eudr_reference: Note | None = None
    time_zone: Annotated[Name, AfterValidator(lambda name: zone_named(name).key)] | None = None
    plot: Annotated[Geometry, AfterValidator(clean_plot)] | None = Field(
        None, description="A GeoJSON geometry"
    )
    area_ha: float | None = Field(None, gt=0, le=1e6, description="Left out, it is measured from the plot")
    margin_m: float | None = Field(None, ge=0, le=1e5, description="How far outside a photo may be taken")


class Declared(Record):
    tag: Name = Field(description="A log's tag, or its id")
    site: Name | None = Field(None, description="Left out, it is the delivery's site")


class Delivery(Record):
    name: Name
    site: Name | None = None
    supplier: Note | None = None
    vehicle: Note | None = None
    date: datetime.date | None = None
    declared: list[Declared] | None = Field(None, max_length=MOST_DECLARED)


class TaggedLog(Record):
    tag: Name
    kind: Literal["log", "stem"] | None = None
    site: Name | None = None
    parent: Name | None = Field(None, description="The tag of the log or stem that it was cut from")
    species: Note | None = None
    length_cm: float | None = Field(None, ge=0, le=15_000)
    diameter_mm: float | None = Field(None, ge=0, le=12_000)
    volume_m3: float | None = Field(None, ge=0, le=500)
    cut_at: Annotated[Name, AfterValidator(_iso_time)] | None = Field(None, description="ISO 8601")
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    first_end: Name | None = Field(None, description="The log id under which one of its ends is known")
    second_end: Name | None = None
