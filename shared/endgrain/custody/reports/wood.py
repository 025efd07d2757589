"""The wood that was delivered. Every cubic metre is in exactly one row."""

import datetime

from pydantic import BaseModel, ConfigDict, Field

from endgrain.custody.answers.reconcile import State
from endgrain.custody.answers.search import Naming
from endgrain.custody.common.words import Bark, CheckResult, FlagKind, Name, Note, OriginGrade, VolumeSource
from endgrain.custody.linking.grade import Reason


class Scope(Naming):
    """Wood must meet all that are given."""

    model_config = ConfigDict(extra="forbid")

    delivery: Name | None = None
    supplier: Note | None = Field(None, description="In any letter case")
    site: Name | None = None
    since: datetime.date | None = Field(None, description="It was delivered on or after this day")
    until: datetime.date | None = None


class Wood(BaseModel):
    """A log, its share of one of several lots, or what the papers declare beyond the logs that were seen."""

    delivery: str | None = None
    log: str | None = Field(None, description="Of a received log that the reader may see: one of its ends")
    declared: str | None = Field(None, description="Its tag in the papers")
    logs: int = Field(1, description="How many it counts as. A log's further shares count as none")
    is_received: bool = Field(False, description="Otherwise it is only declared")
    is_repeat: bool = Field(False, description="Its photo shows a log that is counted in an earlier delivery")
    is_sold_on: bool = Field(
        False, description="It counts in its own delivery's figures, and in no wider sum"
    )
    state: State | None = None
    grade: OriginGrade = OriginGrade.NONE
    reasons: list[Reason] = []
    flags: list[FlagKind] = Field([], description="The open ones")
    spot_check: CheckResult | None = None
    day: datetime.date | None = None
    site: str | None = Field(None, description="By its photos, or else by the papers")
    supplier: str | None = None
    species: str | None = None
    scientific_name: str | None = None
    volume_m3: float | None = None
    source: VolumeSource | None = None
    bark: Bark = Bark.UNDER
    claims: list[str] = []
    certificates: list[str] = []
    hs_heading: str | None = None
