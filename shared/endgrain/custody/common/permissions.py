"""Who may do what. Routes and operations both ask this one table."""

from enum import Enum
from typing import NamedTuple

from sqlalchemy import Connection, select

from endgrain.basics.domain import HOST, Stage
from endgrain.basics.text import _
from endgrain.custody.common.problems import Forbidden
from endgrain.custody.common.words import PHONE_ROLES, Right, Role
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import organisations


class Side(Enum):
    """Which organisations have a right."""

    ANY = ""
    BUYER = ", at the host or an organisation that receives wood"
    HOST = ", at the host"


class Grant(NamedTuple):
    side: Side
    roles: tuple[Role, ...]

    def __str__(self) -> str:
        return ", ".join(self.roles) + self.side.value


_MANAGERS = (Role.MANAGER, Role.ADMIN)
GRANTS = {
    Right.READ: Grant(Side.ANY, (Role.SUPPLIER, Role.AUDITOR, *_MANAGERS)),
    Right.UPLOAD: Grant(Side.ANY, (Role.CAMERA, Role.SUPPLIER, *_MANAGERS)),
    Right.SCAN: Grant(Side.BUYER, (Role.CAMERA, *_MANAGERS)),
    Right.READ_SCANS: Grant(Side.BUYER, (Role.CAMERA, Role.AUDITOR, *_MANAGERS)),
    Right.DECLARE: Grant(Side.ANY, (Role.SUPPLIER, *_MANAGERS)),
    Right.USE_APP: Grant(Side.ANY, PHONE_ROLES),
    Right.CAPTURE: Grant(Side.ANY, PHONE_ROLES),
    Right.INSPECT: Grant(Side.ANY, (Role.INSPECTOR,)),
    Right.ATTEST_FOREST: Grant(Side.ANY, (Role.CAMERA, Role.SUPPLIER, Role.FORESTER, *_MANAGERS)),
    Right.ATTEST_RECEIPT: Grant(Side.BUYER, (Role.CAMERA, Role.RECEIVER, *_MANAGERS)),
    Right.ATTEST_STUMP: Grant(Side.BUYER, (Role.INSPECTOR, *_MANAGERS)),
    Right.MARK_REGION: Grant(Side.ANY, _MANAGERS),
    Right.RECEIVE: Grant(Side.BUYER, _MANAGERS),
    Right.AUDIT: Grant(Side.HOST, (Role.AUDITOR, *_MANAGERS)),
    Right.MANAGE: Grant(Side.HOST, _MANAGERS),
    Right.ADMINISTER: Grant(Side.HOST, (Role.ADMIN,)),
}
TO_ATTEST = dict.fromkeys(Stage, Right.ATTEST_RECEIPT) | {
    Stage.FOREST: Right.ATTEST_FOREST,
    Stage.STUMP: Right.ATTEST_STUMP,
}
"""The right that it takes to send or correct a photo of each stage."""


def is_granted(right: Right, role: str, organisation: str, receives: bool) -> bool:
    side, roles = GRANTS[right]
    return role in roles and (organisation == HOST or side is Side.ANY or (side is Side.BUYER and receives))


def refusal(right: Right, role: str) -> str:
    side, roles = GRANTS[right]
    if role not in roles:
        return _("The %(role)s role may not do this.") % {"role": role}
    return _("Only the host may do this.") if side is Side.HOST else _("Only the receiver may do this.")


def may(connection: Connection, right: Right, organisation: str | None = None) -> bool:
    """Whether the actor may. With an `organisation`, whether the actor may do it in that one's name."""
    actor = actor_of(connection)
    organisation = organisation or actor.organisation
    return is_granted(right, actor.role, organisation, receives_wood(connection, organisation))


def require(connection: Connection, right: Right, otherwise: str | None = None) -> None:
    if not may(connection, right):
        raise Forbidden(otherwise or refusal(right, actor_of(connection).role))


def require_stage(connection: Connection, stage: Stage, organisation: str | None = None) -> None:
    """`organisation` is the photo's, if that is not the actor's."""
    if not may(connection, TO_ATTEST[stage], organisation):
        role = actor_of(connection).role
        if role in PHONE_ROLES and role not in GRANTS[TO_ATTEST[stage]].roles:
            raise Forbidden(f"The {role} role may not send a {stage} photo.")
        raise Forbidden(f"Only the receiver of a log can send or correct its {stage} photo.")


def receives_wood(connection: Connection, organisation: str) -> bool:
    if organisation == HOST:
        return True
    receives = connection.scalar(select(organisations.c.receives).where(organisations.c.name == organisation))
    if receives is None:
        raise Forbidden(f"There is no organisation named {organisation}.")
    return bool(receives)
