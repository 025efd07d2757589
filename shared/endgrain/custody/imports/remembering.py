"""What a supplier's own headings mean. A person says it once."""

from collections.abc import Mapping

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.text import as_shown
from endgrain.custody.common.words import ImportKind
from endgrain.custody.formats.layouts import LAYOUTS
from endgrain.custody.imports.files import format_kind
from endgrain.db.custody_tables import supplier_headings
from endgrain.sheets.grids import TOP_LINES
from endgrain.sheets.tables import grids_for


def remembered(connection: Connection, kind: ImportKind) -> dict[str, dict[str, str]]:
    """By supplier."""
    query = select(supplier_headings.c["supplier"], supplier_headings.c["columns"])
    return dict(connection.execute(query.where(supplier_headings.c.kind == kind)).all())


def supplier_named_in(
    data: bytes, name: str, kind: ImportKind, suppliers: Mapping[str, object]
) -> str | None:
    """In any cell near the top, since the supplier's own column may be one of those that need a meaning."""
    if not suppliers or format_kind(name):
        return None
    top = [cells for grid in grids_for(data, name, LAYOUTS[kind]) for _, cells in grid.lines[: 2 * TOP_LINES]]
    texts = {as_shown(text) for cells in top for cell in cells for text in (cell, cell.partition(":")[2])}
    named = texts & suppliers.keys()
    return named.pop() if len(named) == 1 else None


def remember(connection: Connection, kind: ImportKind, supplier: str, columns: Mapping[str, str]) -> None:
    write = insert(supplier_headings).values(kind=kind, supplier=supplier, columns=columns)
    connection.execute(
        write.on_conflict_do_update(
            index_elements=["kind", "supplier"], set_={"columns": write.excluded["columns"]}
        )
    )
