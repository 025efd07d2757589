"""The host's map layers, and the indexes that find what lies near a plot."""

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    LargeBinary,
    Table,
    Text,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY

from endgrain.db.custody_tables import Json, sites
from endgrain.db.tables import metadata

SIDES = ("west", "south", "east", "north")

map_layers = Table(
    "map_layers",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    Column("folded", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("form", Text, nullable=False),
    Column("bounds", ARRAY(Double), nullable=False),
    Column("polygons", BigInteger),
    Column("pixels", BigInteger),
    Column("least_value", Double),
    Column("greatest_value", Double),
    Column("grid", Json),  # a raster's coordinate system, and where its pixels lie in it
    Column("notes", ARRAY(Text), nullable=False),
    Column("imported_by", Text, nullable=False),
    Column("imported_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

# Small polygons, or square tiles of a raster, so that a plot reads only its own surroundings.
layer_pieces = Table(
    "layer_pieces",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("layer_id", ForeignKey("map_layers.id", ondelete="CASCADE"), nullable=False, index=True),
    *(Column(side, Double, nullable=False) for side in SIDES),
    Column("data", LargeBinary, nullable=False),
)


def box_of(*sides: ColumnElement[float]) -> ColumnElement[object]:
    """Postgres's own type, which it can index with no extension."""
    west, south, east, north = sides
    return func.box(func.point(west, south), func.point(east, north))


piece_box = box_of(*layer_pieces.c[SIDES])
site_box = func.plot_box(*sites.c["plot", "parcels", "area_ha"])
"""It holds the plot and its points' circles. The function is in the migrations."""

Index("layer_pieces_box_idx", piece_box, postgresql_using="gist")
Index("sites_box_idx", site_box, postgresql_using="gist")
