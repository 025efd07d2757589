"""What a stored layer covers of a plot."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import shapely
from shapely.geometry.base import BaseGeometry
from sqlalchemy import Connection, select

from endgrain.custody.land.ground import Ground, box_round, common_ground
from endgrain.custody.land.nearby import keys_near
from endgrain.db.database import AnyRow, among
from endgrain.db.land_tables import layer_pieces, piece_box

if TYPE_CHECKING:
    from endgrain.custody.land.tiles import Grid

LAYER_SLACK_M = 10.0
"""A plot's own survey may be that far off, and a pixel of the neighbour's felling may reach over the edge."""
MOST_MEASURED_POINTS = 100_000
"""Of the layer's outlines under one plot. A plot as large as a country must not hold up a page."""
PIECES_A_READ = 200


class StoredLayer:
    def __init__(self, connection: Connection, row: AnyRow) -> None:
        self._connection, self.row = connection, row

    def cover_of(self, ground: Ground) -> tuple[BaseGeometry, bool] | None:
        """The covered ground, and whether more of the layer was left unmeasured. None if it is a sliver."""
        polygons = self._polygons_on(ground.shape)
        batch = _batch_of(polygons)
        while batch:
            common = common_ground(ground.shape, shapely.union_all(batch), LAYER_SLACK_M)
            batch = _batch_of(polygons)
            if common:
                return common, bool(batch)
        return None

    def _polygons_on(self, shape: BaseGeometry) -> Iterator[BaseGeometry]:
        shapely.prepare(shape)
        around = shapely.get_parts(box_round(shape, 3 * LAYER_SLACK_M))
        near = keys_near(layer_pieces.c.id, piece_box, [shape]).where(layer_pieces.c.layer_id == self.row.id)
        ids = sorted(set(self._connection.scalars(near)))
        for start in range(0, len(ids), PIECES_A_READ):
            query = select(layer_pieces.c.data).where(
                among(layer_pieces.c.id, ids[start : start + PIECES_A_READ])
            )
            for data in self._connection.scalars(query.order_by(layer_pieces.c.id)).all():
                polygons = (
                    [each for box in around for each in self._grid.polygons(data, box.bounds)]
                    if self._grid
                    else [shapely.from_wkb(data)]
                )
                yield from filter(shape.intersects, polygons)

    @cached_property
    def _grid(self) -> "Grid | None":
        if self.row.grid is None:
            return None
        from endgrain.custody.land.tiles import Grid

        return Grid(**self.row.grid)


def _batch_of(polygons: Iterator[BaseGeometry]) -> list[BaseGeometry]:
    batch, points = [], 0
    for polygon in polygons:
        batch.append(polygon)
        if (points := points + int(shapely.get_num_coordinates(polygon))) >= MOST_MEASURED_POINTS:
            break
    return batch
