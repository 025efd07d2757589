"""A site's own calibration. Matchers read it for every photo, so saving one needs no restart."""

from sqlalchemy import Connection, bindparam, insert, select

from endgrain.custody.history.entries import act_as_endgrain
from endgrain.db.tables import calibrations
from endgrain.matching.calibration import Calibration

_LATEST = (
    select(calibrations.c.parameters)
    .where(calibrations.c.version == bindparam("version"))
    .order_by(calibrations.c.id.desc())
    .limit(1)
)


def save_calibration(
    connection: Connection, version: str, calibration: Calibration, by_watch: bool = False
) -> None:
    parameters = calibration.model_dump(mode="json")
    act_as_endgrain(connection)
    connection.execute(insert(calibrations).values(version=version, parameters=parameters, by_watch=by_watch))


def current_calibration(connection: Connection, version: str, by_hand: bool = False) -> Calibration | None:
    """The latest one saved for this version's templates; None means that the pipeline's own is in force."""
    parameters = connection.scalar(
        _LATEST.where(~calibrations.c.by_watch) if by_hand else _LATEST, {"version": version}
    )
    return None if parameters is None else Calibration.model_validate(parameters)
