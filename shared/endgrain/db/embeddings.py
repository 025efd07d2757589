"""Searching templates in pgvector. Only a pipeline whose templates are vectors needs the extension."""

from collections.abc import Collection

from sqlalchemy import Connection, text
from sqlalchemy.exc import NotSupportedError, ProgrammingError

from endgrain.basics.errors import EndgrainError


def make_searchable(connection: Connection, width: int) -> None:
    try:
        connection.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
    except (NotSupportedError, ProgrammingError) as error:
        raise EndgrainError(f"This pipeline needs pgvector 0.8 in Postgres: {error.orig}") from None
    connection.execute(
        text(
            f"CREATE INDEX IF NOT EXISTS templates_embedding_{width:d} ON templates "
            f"USING hnsw ((embedding::vector({width:d})) vector_l2_ops) "
            f"WHERE cardinality(embedding) = {width:d}"
        )
    )


def nearest(
    connection: Connection,
    version: str,
    embedding: list[float],
    positions: range,
    but: Collection[int],
    most: int,
) -> dict[int, float]:
    """Positions in the gallery, nearest first, each with minus its distance."""
    width = len(embedding)
    # Or the index would stop early, when most of what it finds is filtered out.
    connection.execute(text("SET LOCAL hnsw.iterative_scan = strict_order"))
    query = text(
        f"""
        SELECT position, embedding::vector({width:d}) <-> CAST(:embedding AS real[])::vector
        FROM templates
        WHERE cardinality(embedding) = {width:d} AND version = :version
          AND position >= :first AND position < :below AND position <> ALL(CAST(:but AS bigint[]))
        ORDER BY 2 LIMIT :most
        """
    )
    given = {"version": version, "embedding": embedding, "first": positions.start, "below": positions.stop}
    rows = connection.execute(query, given | {"but": list(but), "most": most})
    return {position: -distance for position, distance in rows}
