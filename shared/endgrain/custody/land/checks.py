"""Holding one plot against the limit on size, its country, its neighbours and the layers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry
from sqlalchemy import Connection, select

from endgrain.custody.land.countries import countries_under, outside_of
from endgrain.custody.land.evidence import Objection
from endgrain.custody.land.ground import Ground, drawing_of, hectares_of
from endgrain.custody.land.layer_cover import StoredLayer
from endgrain.custody.land.overlaps import Neighbours
from endgrain.custody.land.words import LARGEST_HARVEST_HA, WIDEST_HARVEST_KM, ObjectionKind
from endgrain.db.land_tables import map_layers


class Checks:
    """What all the plots of one question share is read once."""

    def __init__(self, connection: Connection, asked: Sequence[Ground]) -> None:
        self._neighbours = Neighbours(connection, asked)
        rows = connection.execute(select(map_layers).order_by(map_layers.c.folded)).all()
        self._layers = [StoredLayer(connection, row) for row in rows]

    def objections(self, ground: Ground) -> Iterator[Objection]:
        if ground.hectares > LARGEST_HARVEST_HA:
            hectares = round(ground.hectares, 4)
            yield Objection(
                kind=ObjectionKind.VERY_LARGE, hectares=hectares, share=1, limit_ha=LARGEST_HARVEST_HA
            )
        elif (across_km := ground.across_km) > WIDEST_HARVEST_KM:
            hectares = round(ground.hectares, 4)
            yield Objection(
                kind=ObjectionKind.FAR_FLUNG, hectares=hectares, share=1, across_km=round(across_km, 1)
            )
        yield from _about_countries(ground)
        for site, same_owner, common in self._neighbours.overlapping(ground):
            yield _objection(ObjectionKind.OVERLAP, ground, common, site=site, same_owner=same_owner)
        for layer in self._layers:
            if cover := layer.cover_of(ground):
                named = {"layer": layer.row.name, "layer_kind": layer.row.kind}
                yield _objection(ObjectionKind.LAYER, ground, cover[0], is_partial=cover[1], **named)


def _about_countries(ground: Ground) -> Iterator[Objection]:
    by_country = defaultdict(list)
    for shape, country in ground.parcels:
        by_country[country].append(shape)
    for country, shapes in by_country.items():
        shape = ground.shape if len(by_country) == 1 else shapely.union_all(shapes)
        if country is None:
            yield _objection(ObjectionKind.NO_COUNTRY, ground, shape, found_in=countries_under(shape))
        elif outside := outside_of(country, shape):
            found_in = countries_under(outside)
            yield _objection(
                ObjectionKind.OUTSIDE_COUNTRY, ground, outside, country=country, found_in=found_in
            )


def _objection(kind: ObjectionKind, ground: Ground, part: BaseGeometry, **evidence: Any) -> Objection:
    hectares = hectares_of(part)
    share = min(1.0, hectares / ground.hectares)
    return Objection(
        kind=kind, hectares=round(hectares, 4), share=round(share, 4), geometry=drawing_of(part), **evidence
    )
