"""Asking Postgres for the rows whose boxes meet a plot's."""

from collections.abc import Iterable
from typing import TypeVar

import shapely
from shapely.geometry.base import BaseGeometry
from sqlalchemy import ARRAY, ColumnElement, Double, Select, func, literal, select

from endgrain.db.land_tables import SIDES, box_of

Key = TypeVar("Key")


def keys_near(
    key: ColumnElement[Key], box: ColumnElement[object], shapes: Iterable[BaseGeometry]
) -> Select[Key]:
    """`box` is indexed. Each part has a box of its own, since a site's parcels may lie far apart."""
    bounds = shapely.bounds(shapely.get_parts(list(shapes))).T.tolist()
    boxes = func.unnest(*(literal(side, ARRAY(Double)) for side in bounds))
    asked = boxes.table_valued(*SIDES).render_derived()
    return select(key).join(asked, box.bool_op("&&")(box_of(*asked.c))).correlate(None)
