"""Map layers, and finding the plots near a plot."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0010"
down_revision = "0009"

# A point's circle has its stated area, or 4 ha. No degree of latitude is shorter than 110 km.
PLOT_BOX = """
CREATE FUNCTION plot_box(plot jsonb, parcels jsonb, area_ha float8) RETURNS box
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT box(point(west - reach / squeeze, south - reach), point(east + reach / squeeze, north + reach))
    FROM (
        SELECT min((corner -> 0)::float8) AS west, min((corner -> 1)::float8) AS south,
               max((corner -> 0)::float8) AS east, max((corner -> 1)::float8) AS north
        FROM jsonb_path_query(plot, 'strict $.coordinates.** ? (@[0].type() == "number")', '{}', true) corner
    ) AS corners, LATERAL (
        SELECT cos(radians(greatest(abs(south), abs(north)))) AS squeeze,
               CASE WHEN plot ->> 'type' LIKE '%Point' THEN sqrt(10000 / pi() * greatest(4, area_ha, (
                   SELECT max(area::float8)
                   FROM jsonb_path_query(parcels, '$[*].area_ha ? (@.type() == "number")') area
               ))) / 110000 ELSE 0 END AS reach
    ) AS circles
$$
"""


def upgrade() -> None:
    op.create_table(
        "map_layers",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("folded", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "file", "sha256", "form")),
        sa.Column("bounds", pg.ARRAY(sa.Double), nullable=False),
        sa.Column("polygons", sa.BigInteger),
        sa.Column("pixels", sa.BigInteger),
        sa.Column("least_value", sa.Double),
        sa.Column("greatest_value", sa.Double),
        sa.Column("grid", pg.JSONB),
        sa.Column("notes", pg.ARRAY(sa.Text), nullable=False),
        sa.Column("imported_by", sa.Text, nullable=False),
        sa.Column("imported_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
    )
    layer = sa.ForeignKey("map_layers.id", ondelete="CASCADE")
    op.create_table(
        "layer_pieces",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("layer_id", sa.BigInteger, layer, nullable=False, index=True),
        *(sa.Column(side, sa.Double, nullable=False) for side in ("west", "south", "east", "north")),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.execute(
        "CREATE CONSTRAINT TRIGGER chronicle AFTER INSERT OR UPDATE OR DELETE ON map_layers "
        "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION append_history(map_layers, id)"
    )
    op.execute(PLOT_BOX)
    for table, box in {
        "layer_pieces": "box(point(west, south), point(east, north))",
        "sites": "plot_box(plot, parcels, area_ha)",
    }.items():
        op.create_index(f"{table}_box_idx", table, [sa.text(box)], postgresql_using="gist")
