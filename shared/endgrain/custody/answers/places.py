"""Plots, and where forest photos were taken, as GeoJSON for a map."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, select

from endgrain.custody.answers.search import LogFilter, search_logs
from endgrain.custody.common.plots import as_polygons
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import FlagKind
from endgrain.custody.linking.sightings import sightings_by_log
from endgrain.db.custody_tables import deliveries, sites

Feature = dict[str, Any]

MOST_LOGS = 500


def places_of(connection: Connection, wanted: LogFilter) -> dict[str, Any]:
    """For the latest logs that meet the conditions. A site or a delivery has its plot even with no log."""
    wanted = wanted.resolved(connection)
    found = search_logs(connection, wanted, limit=MOST_LOGS)
    declared = connection.scalar(select(deliveries.c.site).where(deliveries.c.name == wanted.delivery))
    names = {name for card in found.items for name in card.sites} | {wanted.site, declared}
    seen, photos = sightings_by_log(connection, [card.log for card in found.items]), dict[int, Feature]()
    for card in found.items:
        is_outside = any(
            flag.kind in (FlagKind.OUTSIDE_PLOT, FlagKind.STUMP_ELSEWHERE) for flag in card.open_flags
        )
        for row in (each.row for each in seen.get(card.log, ()) if each.stage.is_at_origin):
            if row.latitude is not None and (is_outside or row.photo_id not in photos):
                about = {
                    "log": card.log,
                    "tags": card.tags,
                    "photo": row.photo_id,
                    "stage": row.stage,
                    "outside_plot": is_outside,
                }
                photos[row.photo_id] = _feature("Point", [row.longitude, row.latitude], about)
    features = [*_plots(connection, names), *photos.values()]
    return {"type": "FeatureCollection", "features": features, "is_partial": found.next is not None}


def _plots(connection: Connection, names: set[str | None]) -> Iterator[Feature]:
    for site in connection.execute(select(sites).where(one_of(sites.c.name, names)).order_by(sites.c.name)):
        if site.plot:
            yield _feature("MultiPolygon", as_polygons(site.plot, site.area_ha), {"site": site.name})


def _feature(kind: str, coordinates: object, properties: dict[str, object]) -> Feature:
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }
