"""What all of a site's workers must agree on. Postgres holds it, so a worker needs only the servers' URLs."""

from dataclasses import asdict, dataclass, fields

from sqlalchemy import ColumnElement, Connection, func, insert, select

from endgrain.basics.domain import PipelineName
from endgrain.db.tables import setups
from endgrain.vision import version


@dataclass(frozen=True)
class SharedSettings:
    pipeline: str = PipelineName.DEFAULT
    segmenter: str | None = None
    embedder: str | None = None
    """Versions of the site's own models. None is the shipped one."""
    gallery_parts: int = 1
    live_days: int = 0
    """0 keeps every end in the live gallery."""
    wrong_link_chance: float | None = None


_LATEST = (
    select(*(setups.c[field.name] for field in fields(SharedSettings))).order_by(setups.c.id.desc()).limit(1)
)


def current_settings(connection: Connection) -> SharedSettings:
    return SharedSettings(*connection.execute(_LATEST).one_or_none() or ())


def save_settings(connection: Connection, setup: SharedSettings) -> None:
    connection.execute(select(func.set_config("endgrain.who", "endgrain", True)))  # for the history
    connection.execute(insert(setups), asdict(setup))


def template_version() -> ColumnElement[str]:
    """What `Pipeline.version` gives for the pipeline in service."""
    embedder = _LATEST.with_only_columns(setups.c.embedder).scalar_subquery()
    return func.coalesce(embedder, version.TEMPLATE_VERSION)
