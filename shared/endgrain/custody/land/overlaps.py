"""The other sites that claim a plot's ground."""

from collections.abc import Iterator, Sequence

import shapely
from shapely.geometry.base import BaseGeometry
from sqlalchemy import Connection, select

from endgrain.custody.common.naming import Owners
from endgrain.custody.common.records import Parcel, Site
from endgrain.custody.land.ground import Ground, common_ground, ground_of
from endgrain.custody.land.nearby import keys_near
from endgrain.db.custody_tables import sites
from endgrain.db.database import AnyRow
from endgrain.db.land_tables import site_box

SURVEY_SLACK_M = 20.0
"""Two walks along one border, each with a receiver that is 10 m off under trees."""
CIRCLE_SLACK_M = 50.0
"""The circles of two square neighbours of 4 ha reach 26 m into each other."""
MOST_OVERLAPS = 20


class Neighbours:
    """The stored plots near those that are asked about, and those themselves, since they may be proposals."""

    def __init__(self, connection: Connection, asked: Sequence[Ground]) -> None:
        near = keys_near(sites.c.name, site_box, (ground.shape for ground in asked))
        query = select(*sites.c["name", "plot", "parcels", "area_ha"]).where(sites.c.name.in_(near))
        stored = (ground_of(_site(row)) for row in connection.execute(query))
        self._grounds = [*asked, *filter(None, stored)]
        self._tree = shapely.STRtree([ground.shape for ground in self._grounds])
        self._owners = Owners(connection)

    def overlapping(self, ground: Ground) -> Iterator[tuple[str, bool, BaseGeometry]]:
        """A site, whether it has the same owner, and the common ground. Other owners' sites come first."""
        owner, found = self._owners.of(ground.name), {ground.name}
        touching = [self._grounds[each] for each in sorted(self._tree.query(ground.shape, "intersects"))]
        for other in sorted(touching, key=lambda other: (self._owners.of(other.name) == owner, other.name)):
            if other.name in found:
                continue
            slack_m = SURVEY_SLACK_M if ground.is_surveyed and other.is_surveyed else CIRCLE_SLACK_M
            if common := common_ground(ground.shape, other.shape, slack_m):
                yield other.name, self._owners.of(other.name) == owner, common
                found.add(other.name)
                if len(found) > MOST_OVERLAPS:
                    return


def _site(row: AnyRow) -> Site:
    """Without cleaning the plot again, which was done when it was stored."""
    parcels = [Parcel.model_construct(**each) for each in row.parcels or ()]
    return Site.model_construct(name=row.name, plot=row.plot, parcels=parcels, area_ha=row.area_ha)
