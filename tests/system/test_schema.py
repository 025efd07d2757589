from typing import get_args, get_type_hints

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from endgrain.basics.errors import EndgrainError
from endgrain.db import rows
from endgrain.db.tables import metadata


def test_migrations_give_the_schema(bench):
    bench.backend.prepare()
    with bench.backend.database.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []


def test_a_newer_database_is_refused(bench):
    with bench.backend.database.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(EndgrainError, match="newer endgrain"):
        bench.backend.prepare()


def test_the_embedded_postgres_has_pgvector(bench):
    with bench.backend.database.transaction() as connection:
        connection.execute(text("CREATE EXTENSION vector"))
        assert connection.scalar(text("SELECT '[0,3]'::vector <-> '[4,0]'::vector")) == 5


def test_typed_rows_have_only_their_tables_columns():
    for row, table in {
        rows.PhotoRow: "photos",
        rows.FindingRow: "findings",
        rows.ReviewRow: "reviews",
        rows.SiteRow: "sites",
        rows.RouteRow: "deliveries",
        rows.TaggedRow: "tagged_logs",
    }.items():
        for name, kind in get_type_hints(row).items():
            assert metadata.tables[table].c[name].nullable == (type(None) in get_args(kind)), (table, name)
