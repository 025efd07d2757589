"""Something that is open when a period is closed. It forbids nothing, and stands in the statement."""

from enum import StrEnum

from pydantic import BaseModel, Field

from endgrain.basics.text import N_
from endgrain.custody.reports.totals import Amount


class Topic(StrEnum):
    GAP = "gap"
    FLAG = "flag"
    PROPOSAL = "proposal"
    PLOT = "plot"
    CHANGE = "change"

    @property
    def label(self) -> str:
        return {
            Topic.GAP: N_("Not covered"),
            Topic.FLAG: N_("Open flags"),
            Topic.PROPOSAL: N_("Proposals that wait"),
            Topic.PLOT: N_("Plots that wait"),
            Topic.CHANGE: N_("Changed since the receipt"),
        }[self]


class Matter(BaseModel):
    topic: Topic
    kind: str = Field(description="The kind of gap or flag, or what was changed")
    detail: str
    deliveries: list[str] = []
    site: str | None = None
    amount: Amount | None = None
    logs: list[str] = Field([], description="By id, or by declared tag for a log that did not come")
