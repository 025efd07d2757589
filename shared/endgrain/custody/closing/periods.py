"""What can be closed: one delivery or one month."""

import datetime
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator
from sqlalchemy import Connection

from endgrain.custody.answers.papers import delivery_named
from endgrain.custody.common.months import Month, days_of
from endgrain.custody.common.records import Form
from endgrain.custody.common.words import Name
from endgrain.custody.proof.dossier.month import scope_of
from endgrain.custody.reports.wood import Scope


@dataclass(frozen=True)
class Period:
    kind: Literal["month", "delivery"]
    name: str
    key: str
    """It outlasts a rename."""

    @property
    def scope(self) -> Scope:
        return scope_of(self.name) if self.kind == "month" else Scope(delivery=self.name)

    @property
    def is_running(self) -> bool:
        return self.kind == "month" and days_of(self.name)[1] >= datetime.date.today()


class Asked(Form):
    model_config = ConfigDict(extra="forbid")

    month: Month | None = Field(None, description="Such as 2026-03")
    delivery: Name | None = None

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if (self.month is None) == (self.delivery is None):
            raise ValueError("give either a month or a delivery")
        return self

    def period(self, connection: Connection) -> Period:
        if self.month:
            return Period("month", self.month, self.month)
        delivery = delivery_named(connection, self.delivery or "")
        return Period("delivery", delivery.name, str(delivery.id))
