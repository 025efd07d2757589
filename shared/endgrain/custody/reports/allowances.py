"""The volume received from each site, against what its permit allows and what its harvester cut."""

from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from endgrain.basics.domain import HOST
from endgrain.custody.common.naming import name_meant
from endgrain.custody.common.words import Bark, Grouping, NameKind
from endgrain.custody.reports.totals import Split, totals
from endgrain.custody.reports.wood import Scope
from endgrain.db.custody_tables import sites, tagged_logs

Limit = Literal["permit", "harvester"]
LITRE = 0.001
LEAST_WOOD = 0.75
"""Of a volume over bark, at least this much is wood. It serves only to say that a limit is surely passed."""


class Allowance(BaseModel):
    site: str
    permit: str | None
    permit_volume_m3: float | None
    harvested_m3: float | None = Field(description="Over bark, by its harvester files")
    harvester_limit_m3: float | None = Field(description="Under bark, or over it for a log that has no other")
    received_m3: float
    unseen_m3: float = Field(description="Declared, and shown by no photo of its delivery")
    logs_without_volume: int
    exceeds: list[Limit]
    approved: bool = Field(description="The host has entered or accepted its plot and permit")
    received_over_bark_m3: float = Field(description="Of the wood that has no volume under bark")


def allowances(connection: Connection, site: str | None = None) -> list[Allowance]:
    """Over all time, for the sites that have a limit or have sent wood."""
    site = site and name_meant(connection, NameKind.SITE, site)
    received = {row.name: row for row in totals(connection, Grouping.SITE, Scope(site=site)).rows}
    wood_alone = func.coalesce(tagged_logs.c.under_bark_m3, tagged_logs.c.volume_m3)
    with_bark = func.sum(tagged_logs.c.volume_m3).filter(tagged_logs.c.bark == Bark.OVER)
    of_harvester = select(tagged_logs.c.site, with_bark, func.sum(wood_alone))
    sums = connection.execute(
        of_harvester.where(tagged_logs.c.kind == "log").group_by(tagged_logs.c.site)
    ).all()
    harvested, under_bark = ({row[0]: row[column] for row in sums} for column in (1, 2))
    found = []
    for row in connection.execute(
        select(*sites.c["name", "permit", "permit_volume_m3", "organisation", "approved_by"]).order_by(
            sites.c.name
        )
    ):
        cut = harvested.get(row.name) and round(harvested[row.name], 6)
        limit = under_bark.get(row.name) and round(under_bark[row.name], 6)
        if site in (None, row.name) and (row.name in received or limit or row.permit_volume_m3 is not None):
            wood = received.get(row.name) or Split()
            limits: dict[Limit, float | None] = {
                "permit": row.permit_volume_m3,
                "harvester": limit,
            }
            volume = wood.received.volume_m3
            least = volume + LEAST_WOOD * wood.received.over_bark_m3
            found.append(
                Allowance(
                    site=row.name,
                    permit=row.permit,
                    permit_volume_m3=row.permit_volume_m3,
                    harvested_m3=cut,
                    harvester_limit_m3=limit,
                    received_m3=volume,
                    received_over_bark_m3=wood.received.over_bark_m3,
                    unseen_m3=wood.unseen.volume_m3,
                    logs_without_volume=wood.received.logs_without_volume,
                    approved=row.organisation == HOST or row.approved_by is not None,
                    exceeds=[
                        name for name, most in limits.items() if most is not None and least > most + LITRE
                    ],
                )
            )
    return found
