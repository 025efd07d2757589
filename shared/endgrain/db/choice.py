"""The pipeline in service, as SQL."""

from sqlalchemy import ColumnElement, func, select

from endgrain.db.tables import pipelines
from endgrain.vision import version

LATEST_CHOICE = select(pipelines).order_by(pipelines.c.id.desc()).limit(1)


def template_version() -> ColumnElement[str]:
    """What `Pipeline.version` gives for the pipeline in service."""
    embedder = LATEST_CHOICE.with_only_columns(pipelines.c.embedder).scalar_subquery()
    return func.coalesce(embedder, version.TEMPLATE_VERSION)
