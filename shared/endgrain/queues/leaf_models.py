"""Which model the leaf queue answers with."""

from sqlalchemy import Connection, select

from endgrain.basics.errors import EndgrainError
from endgrain.db.database import AnyRow
from endgrain.db.tables import leaf_models


class NoLeafModel(EndgrainError):
    def __init__(self) -> None:
        super().__init__(
            "No leaf model is active. Teach the species on the console's Leaves page, "
            "or with `endgrain leaf train DIR`."
        )


def active_model(connection: Connection) -> AnyRow:
    if (latest := active_model_or_none(connection)) is None:
        raise NoLeafModel
    return latest


def active_model_or_none(connection: Connection) -> AnyRow | None:
    activated = select(leaf_models).where(leaf_models.c.activated_at.is_not(None))
    return connection.execute(activated.order_by(leaf_models.c.activated_at.desc()).limit(1)).first()


def species_of(model: AnyRow | None) -> list[str]:
    """A stored model's, as the next training will name them."""
    return [model.renamed.get(each, each) for each in model.species] if model else []
