"""Plots at the 180th meridian are found from either side, and names are found without their unseen marks."""

import re
import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

# As in 0010, but the box of a plot that reaches across the meridian goes round the world.
PLOT_BOX = """
CREATE OR REPLACE FUNCTION plot_box(plot jsonb, parcels jsonb, area_ha float8) RETURNS box
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN east - west > 180 OR greatest(-west, east) + reach / squeeze > 180
        THEN box(point(-180, south - reach), point(180, north + reach))
        ELSE box(point(west - reach / squeeze, south - reach), point(east + reach / squeeze, north + reach))
    END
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
UNSEEN = "[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"


def upgrade() -> None:
    op.execute(PLOT_BOX)
    op.execute("REINDEX INDEX sites_box_idx")
    connection = op.get_bind()
    marked = sa.text("SELECT DISTINCT folded FROM names WHERE folded ~ :unseen")
    for old in connection.scalars(marked, {"unseen": UNSEEN}).all():
        new = " ".join(unicodedata.normalize("NFC", re.sub(UNSEEN, "", old)).casefold().split())
        connection.execute(
            sa.text("UPDATE names SET folded = :new WHERE folded = :old"), {"old": old, "new": new}
        )
