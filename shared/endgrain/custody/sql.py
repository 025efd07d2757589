"""Small pieces of SQL that the custody queries share."""

from collections.abc import Iterable

from sqlalchemy import ARRAY, ColumnElement, Text, any_, literal


def one_of(column: ColumnElement[str], texts: Iterable[str | None]) -> ColumnElement[bool]:
    """`IN` with one array parameter."""
    return column == any_(literal([text for text in texts if text is not None], ARRAY(Text)))
