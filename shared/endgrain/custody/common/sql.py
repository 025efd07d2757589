"""Small pieces of SQL that the custody queries share."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Select, Text, any_, literal

from endgrain.custody.common.paging import LARGEST_ID


def texts(given: Iterable[str | None]) -> ColumnElement[Any]:
    return literal([text for text in given if text is not None], ARRAY(Text))


def one_of(column: ColumnElement[str], given: Iterable[str | None]) -> ColumnElement[bool]:
    """`IN` with one array parameter."""
    return column == any_(texts(given))


def newest_first(
    query: Select[*tuple[Any, ...]], number: ColumnElement[int], after: str | None, limit: int
) -> Select[*tuple[Any, ...]]:
    """The rows that `page_of` needs for the page that follows `after`."""
    return query.where(number < int(after or LARGEST_ID)).order_by(number.desc()).limit(limit + 1)
