"""Reads tables from CSV files and workbooks as people really save them."""

from collections.abc import Collection, Iterator, Mapping

from endgrain.basics.errors import EndgrainError
from endgrain.sheets.headings import Column, Layout
from endgrain.sheets.tables import Row, grids_for, read_tables

__all__ = ["Row", "read_sheet"]


def read_sheet(
    data: bytes, name: str, columns: Mapping[str, Collection[str]], required: Collection[str]
) -> Iterator[Row]:
    """The rows under the header of a UTF-8 file. `columns` gives each column's other headings."""
    try:
        data.decode()
    except UnicodeDecodeError:
        raise EndgrainError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    layout = Layout({key: Column(tuple(others)) for key, others in columns.items()}, tuple(required))
    return (row for table in read_tables(grids_for(data, name, layout), name, layout) for row in table.rows)
