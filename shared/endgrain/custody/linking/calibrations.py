"""A site's own calibration. Matchers read it for every photo, so saving one needs no restart."""

from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select

from endgrain.basics.domain import Verdict
from endgrain.custody.history.entries import act_as_endgrain
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.settling import regroup_later
from endgrain.db.shared_settings import current_settings
from endgrain.db.tables import calibrations, findings
from endgrain.matching.calibration import Calibration
from endgrain.matching.policy import Policy

_LATEST = (
    select(calibrations.c.parameters)
    .where(calibrations.c.version == bindparam("version"))
    .order_by(calibrations.c.id.desc())
    .limit(1)
)


def save_calibration(
    connection: Connection, version: str, calibration: Calibration, by_watch: bool = False
) -> None:
    """Earlier matches that it would not make go to review."""
    parameters = calibration.model_dump(mode="json")
    act_as_endgrain(connection)
    connection.execute(insert(calibrations).values(version=version, parameters=parameters, by_watch=by_watch))
    _doubt_weak_matches(connection, version, calibration)


def current_calibration(connection: Connection, version: str, by_hand: bool = False) -> Calibration | None:
    """The latest one saved for this version's templates; None means that the pipeline's own is in force."""
    parameters = connection.scalar(
        _LATEST.where(~calibrations.c.by_watch) if by_hand else _LATEST, {"version": version}
    )
    return None if parameters is None else Calibration.model_validate(parameters)


def _doubt_weak_matches(connection: Connection, version: str, calibration: Calibration) -> None:
    chance = current_settings(connection).wrong_link_chance
    policy = Policy(chance, calibration) if chance else Policy(calibration=calibration)
    matches = (findings.c.version == version) & (findings.c.verdict == Verdict.MATCH)
    largest = connection.scalar(select(func.max(findings.c.gallery_size)).where(matches)) or 1
    may_fall_short = [
        func.coalesce(findings.c.measures[f"{basis}_agreement"].as_float(), 0) < enough
        for basis, enough in calibration.agreements_for(policy.threshold(largest)).items()
    ]
    weak = {row.id: row for row in connection.execute(select(findings).where(matches, *may_fall_short))}
    doubted: list[dict[str, Any]] = []
    for latest in touching(connection, {row.first_face_id for row in weak.values()}):
        agreements = {basis: latest.measures.get(f"{basis}_agreement", 0) for basis in calibration.tails}
        score = calibration.best(agreements)
        if (
            latest.id in weak
            and any(agreements.values())
            and policy.verdict(score, latest.gallery_size) is not Verdict.MATCH
        ):
            kept = {
                name: value
                for name, value in weak[latest.id]._mapping.items()
                if name not in ("id", "found_at")
            }
            doubted.append(kept | {"verdict": Verdict.REVIEW, "score": round(score, 2)})
    if doubted:
        connection.execute(insert(findings), doubted)
        regroup_later(connection, [row["first_face_id"] for row in doubted])
