"""Importing, listing and removing the host's map layers."""

import hashlib
from datetime import datetime
from pathlib import PurePath
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Connection, delete, func, select, text
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.errors import EndgrainError
from endgrain.basics.text import folded, storable
from endgrain.custody.common.permissions import require
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.records import Record
from endgrain.custody.common.words import Name, Right
from endgrain.custody.formats.faults import blaming
from endgrain.custody.history.entries import act_as
from endgrain.custody.land.pieces import LayerFile
from endgrain.custody.land.words import LARGEST_LAYER_FILE, LayerKind
from endgrain.db.database import Database
from endgrain.db.land_tables import layer_pieces, map_layers
from endgrain.queues.current_job import keep_outcome

TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
POLYGON_SUFFIXES = (".geojson", ".json", ".gpkg", ".kml", ".kmz", ".shp", ".zip")

LeastValue = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class NewLayer(Record):
    kind: LayerKind
    name: Name | None = None
    least_value: LeastValue | None = None


class Layer(BaseModel):
    name: str
    kind: LayerKind
    file: str
    sha256: str = Field(description="Of the file")
    form: str = Field(description="Such as `GeoTIFF in SWEREF99 TM`")
    bounds: list[float] = Field(description="West, south, east and north of what counts, in degrees")
    polygons: int | None = Field(description="Null for a raster")
    pixels: int | None = Field(description="Those of a raster that count")
    least_value: float | None = Field(description="The least value that counts in a raster")
    greatest_value: float | None
    notes: list[str] = Field(description="What was left out")
    imported_by: str
    imported_at: datetime


class ImportedLayer(Layer):
    replaced: bool = Field(description="It took the place of a layer with its name")


def import_layer(database: Database, data: bytes, file: str, asked: NewLayer, who: str) -> ImportedLayer:
    """All of it or none. It takes no lock that a photo waits for, since a large layer takes a while."""
    with database.connect() as connection:
        require(connection, Right.MANAGE)
    path = PurePath(storable(file))
    with blaming(f"{path.name} cannot give the layer its name"):
        name = asked.name or TypeAdapter(Name).validate_python(path.stem)
    contents = _read(data, path, asked)
    west, south, east, north, _ = zip(*contents.pieces, strict=True)
    fields = {
        **{key: value for key, value in vars(contents).items() if key != "pieces"},
        "name": name,
        "kind": asked.kind,
        "file": path.name,
        "sha256": hashlib.sha256(data).hexdigest(),
        "bounds": [min(west), min(south), max(east), max(north)],
        "imported_by": who,
        "imported_at": func.now(),
    }
    saving = insert(map_layers).values(folded=folded(name), **fields)
    saving = saving.on_conflict_do_update(index_elements=["folded"], set_=fields)
    with database.transaction() as connection:
        act_as(connection, who)
        row = connection.execute(saving.returning(map_layers)).one()
        former = connection.execute(delete(layer_pieces).where(layer_pieces.c.layer_id == row.id)).rowcount
        connection.execute(
            insert(layer_pieces), [{"layer_id": row.id, **piece._asdict()} for piece in contents.pieces]
        )
        connection.execute(text("ANALYZE layer_pieces"))  # or the first searches may read the whole layer
        keep_outcome(connection, imported := ImportedLayer(**row._mapping, replaced=former > 0))
    return imported


def list_layers(connection: Connection) -> list[Layer]:
    require(connection, Right.MANAGE)
    return [Layer(**row._mapping) for row in connection.execute(select(map_layers).order_by("folded"))]


def remove_layer(database: Database, name: str, who: str, why: str) -> Layer:
    with database.connect() as connection:
        require(connection, Right.MANAGE)
    with database.transaction() as connection:
        act_as(connection, who, why)
        removal = delete(map_layers).where(map_layers.c.folded == folded(name)).returning(map_layers)
        if (row := connection.execute(removal).one_or_none()) is None:
            raise NotFound(f"There is no layer named {name}.")
    return Layer(**row._mapping)


def _read(data: bytes, path: PurePath, asked: NewLayer) -> LayerFile:
    if len(data) > LARGEST_LAYER_FILE:
        limit = LARGEST_LAYER_FILE // 10**6
        raise EndgrainError(f"{path.name} is over {limit} MB. Cut out the part that you buy from.")
    if data.startswith(TIFF_STARTS):
        from endgrain.custody.land.raster_files import read_raster

        return read_raster(data, path.name, asked.kind, asked.least_value)
    if path.suffix.lower() not in POLYGON_SUFFIXES:
        raise EndgrainError(f"{path.name} is not a GeoTIFF, GeoJSON, GeoPackage, KML or Shapefile.")
    if asked.least_value is not None:
        raise EndgrainError(f"Only a GeoTIFF has a least value. Every polygon of {path.name} would count.")
    from endgrain.custody.land.polygon_files import read_polygons

    return read_polygons(data, path.name)
