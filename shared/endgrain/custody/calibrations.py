"""A site's own calibration. Matchers read it for every photo, so saving one needs no restart."""

from sqlalchemy import Connection, insert, select

from endgrain.db.tables import calibrations
from endgrain.matching.calibration import Calibration
from endgrain.vision import version


def save_calibration(connection: Connection, calibration: Calibration) -> None:
    parameters = calibration.model_dump(mode="json")
    connection.execute(insert(calibrations).values(version=version.TEMPLATE_VERSION, parameters=parameters))


def current_calibration(connection: Connection) -> Calibration | None:
    """The latest one saved for today's templates; None means that the shipped one is in force."""
    parameters = connection.scalar(
        select(calibrations.c.parameters)
        .where(calibrations.c.version == version.TEMPLATE_VERSION)
        .order_by(calibrations.c.id.desc())
        .limit(1)
    )
    return None if parameters is None else Calibration.model_validate(parameters)
