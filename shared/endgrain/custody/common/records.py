"""Sites, deliveries and tagged logs, as users give them."""

import datetime
import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    model_validator,
)

from endgrain.basics.dates import zone_named
from endgrain.basics.domain import HOST
from endgrain.custody.common.countries import country_code
from endgrain.custody.common.plots import Geometry, clean_plot
from endgrain.custody.common.references import references_in, split_numbers
from endgrain.custody.common.words import Bark, Name, Note, VolumeBasis


def _iso_time(text: str) -> str:
    return datetime.datetime.fromisoformat(text).isoformat()


def _hs_heading(text: str) -> str:
    if not re.fullmatch(r"[0-9]{4}([0-9]{2}){0,3}", digits := re.sub(r"[\s.]", "", text)):
        raise ValueError("an HS heading has 4, 6, 8 or 10 digits, such as 4403 for roundwood")
    return digits


def _split_references(given: object) -> object:
    return split_numbers(given) if isinstance(given, str) else given


def check_under_bark(volume: float | None, under: float | None) -> None:
    if volume is not None and under is not None and under > volume:
        raise ValueError(f"its volume under bark, {under:g} m³, is more than that over bark, {volume:g} m³")


Country = Annotated[Name, AfterValidator(country_code)]
Plot = Annotated[Geometry, AfterValidator(clean_plot)]
Time = Annotated[Name, AfterValidator(_iso_time)]
HsHeading = Annotated[Name, AfterValidator(_hs_heading)]
StoredBark = Annotated[Bark, PlainSerializer(lambda bark: Bark(bark), return_type=Bark)]
"""Stored records are not validated again, and so hold it as plain text."""
Hectares = Annotated[float, Field(gt=0, le=1e6)]
Length = Annotated[float, Field(ge=0, le=15_000)]
Diameter = Annotated[float, Field(ge=0, le=12_000)]
Volume = Annotated[float, Field(ge=0, le=500)]
RecordId = Annotated[
    int | None, Field(description="It outlasts a rename", json_schema_extra={"readOnly": True})
]
READ_ONLY = {"id", "approved_by", "stated_at"}
"""A program may send a record back as it got it. These fields are then passed over."""
MOST_PARCELS = 5000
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


class Parcel(Record):
    plot: Plot
    area_ha: Hectares | None = None
    supplier: Note | None = Field(None, description="Left out, it is the site's")
    country: Country | None = Field(None, description="Left out, it is the site's")


class Owned(Record):
    organisation: Name | None = Field(None, description="Its owner. Only the host can give another's name")


class Site(Owned):
    name: Name
    supplier: Note | None = None
    country: Country | None = Field(None, description="An ISO 3166 code, or the country's name")
    permit: Note | None = None
    permit_volume_m3: float | None = Field(None, ge=0, le=1e8, description="How much the permit allows")
    eudr_reference: Note | None = None
    time_zone: Annotated[Name, AfterValidator(lambda name: zone_named(name).key)] | None = None
    plot: Plot | None = Field(None, description="A GeoJSON geometry")
    parcels: list[Parcel] | None = Field(
        None, max_length=MOST_PARCELS, description="The plot's parts, if it has several. They give the plot"
    )
    area_ha: Hectares | None = Field(None, description="Left out, it is measured from the plot")
    margin_m: float | None = Field(None, ge=0, le=1e5, description="How far outside a photo may be taken")
    id: RecordId = None
    approved_by: Note | None = Field(
        None, description="Who accepted a supplier's plot and permit", json_schema_extra={"readOnly": True}
    )

    @property
    def awaits_approval(self) -> bool:
        return bool(self.plot and self.organisation not in (None, HOST) and not self.approved_by)


class Item(Record):
    """A line of a delivery's papers."""

    bark: StoredBark | None = Field(None, description="Of its volume. Left out, it is taken to be under bark")
    claims: list[Note] | None = Field(None, max_length=5, description="Left out, it has the delivery's")
    certificates: list[Note] | None = Field(None, max_length=5, description="Left out, it has the delivery's")
    hs_heading: HsHeading | None = Field(None, description="Left out, it has the delivery's")


class Declared(Item):
    tag: Name = Field(description="A log's tag, or its id")
    site: Name | None = Field(None, description="Left out, it is the delivery's site")
    species: Note | None = None
    length_cm: Length | None = None
    diameter_mm: Diameter | None = None
    volume_m3: Volume | None = None


class Lot(Item):
    """Wood that a delivery's papers declare without tags."""

    site: Name | None = Field(None, description="Left out, it is the delivery's site")
    species: Note | None = None
    volume_m3: float | None = Field(None, ge=0, le=1e6)


class Delivery(Owned):
    name: Name
    site: Name | None = None
    receiver: Name | None = Field(
        None, description="The organisation that it goes to. Left out, it is the host"
    )
    sent_from: Name | None = Field(None, description="The yard or mill that it left, if the wood is sold on")
    supplier: Note | None = None
    vehicle: Note | None = None
    date: datetime.date | None = None
    certificate: Note | None = Field(None, description="The supplier's certificate number")
    claim: Note | None = Field(None, description="What the supplier claims, such as FSC 100%")
    hs_heading: HsHeading | None = None
    eudr_references: list[Name] | None = Field(
        None, max_length=2000, description="The reference numbers of earlier due-diligence statements"
    )
    verification_numbers: dict[Name, Name] | None = Field(
        None, max_length=2000, description="By the reference that each came with. They add to those on record"
    )
    declaration_identifiers: Annotated[list[Name], BeforeValidator(_split_references)] | None = Field(
        None, max_length=2000, description="Of simplified declarations, which small producers make instead"
    )
    log_count: int | None = Field(None, ge=1, le=1_000_000, description="Left out, `declared` gives it")
    declared: list[Declared] | None = Field(None, max_length=MOST_DECLARED)
    lots: list[Lot] | None = Field(None, max_length=MOST_DECLARED)
    id: RecordId = None
    stated_at: datetime.datetime | None = Field(
        None,
        description="When its supplier gave its date and lines, unless a receiver has accepted them",
        json_schema_extra={"readOnly": True},
    )

    @model_validator(mode="before")
    @classmethod
    def _with_verification_apart(cls, given: object) -> object:
        """A text of references may have a verification number after each."""
        if not isinstance(given, dict) or not isinstance(text := given.get("eudr_references"), str):
            return given
        found = references_in(text)
        numbers = {reference: number for reference, number in found.items() if number}
        if numbers and isinstance(others := given.get("verification_numbers") or {}, dict):
            given = given | {"verification_numbers": numbers | others}
        return given | {"eudr_references": list(found)}


class TaggedLog(Owned):
    tag: Name
    kind: Literal["log", "stem"] | None = None
    site: Name | None = None
    parent: Name | None = Field(None, description="The tag of the log or stem that it was cut from")
    species: Note | None = None
    length_cm: Length | None = None
    diameter_mm: Diameter | None = None
    volume_m3: Volume | None = None
    volume_basis: VolumeBasis | None = Field(None, description="Left out, the volume counts as declared")
    bark: StoredBark | None = Field(None, description="Of its volume. Left out, it is taken to be under bark")
    under_bark_m3: Volume | None = Field(None, description="Beside a volume over bark")
    measured_by: Literal["receiver", "harvester"] | None = Field(
        None, description="Of a measured volume. Only the host can say `receiver`, which is its default"
    )
    cut_at: Time | None = Field(None, description="ISO 8601")
    cut_at_basis: Literal["object"] | None = Field(
        None, description="`object` if `cut_at` is only when the harvester began on the site"
    )
    cut_until: Time | None = Field(None, description="With that basis, when it finished there")
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    first_end: Name | None = Field(None, description="The log id under which one of its ends is known")
    second_end: Name | None = None

    @model_validator(mode="after")
    def _has_no_more_under_bark(self) -> Self:
        check_under_bark(self.volume_m3, self.under_bark_m3)
        return self


class SpeciesName(Record):
    name: Annotated[Name, AfterValidator(str.casefold)] = Field(description="As papers or harvesters give it")
    scientific_name: Name
    common_name: Name | None = None
