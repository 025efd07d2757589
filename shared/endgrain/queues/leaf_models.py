"""Which model the leaf queue answers with."""

from sqlalchemy import Connection, select

from endgrain.db.database import AnyRow
from endgrain.db.tables import leaf_models
from endgrain.errors import EndgrainError


class NoLeafModel(EndgrainError):
    def __init__(self) -> None:
        super().__init__(
            "No leaf model is active. Make one with `endgrain leaf train DIR --model FILE`, "
            "then put it in service with `endgrain leaf activate FILE`."
        )


def active_model(connection: Connection) -> AnyRow:
    latest = connection.execute(
        select(leaf_models).order_by(leaf_models.c.activated_at.desc()).limit(1)
    ).first()
    if latest is None:
        raise NoLeafModel
    return latest
