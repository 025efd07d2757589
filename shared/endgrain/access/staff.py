"""The host's staff, who sign in through its provider. Each is known by issuer and subject, never by name."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from endgrain.access.names import SYSTEM, staff_name
from endgrain.access.tokens import Token
from endgrain.basics.text import _
from endgrain.custody.common.problems import Forbidden, NotFound
from endgrain.custody.common.words import Role
from endgrain.custody.history.entries import act_as
from endgrain.db.access_tables import sessions, tokens
from endgrain.db.locks import Lock, hold


@dataclass(frozen=True)
class Identity:
    """What the provider says of someone who has just signed in."""

    issuer: str
    subject: str
    name: str
    role: Role | None


class StaffMember(BaseModel):
    id: int
    name: str = Field(description="As the history gives it")
    role: Role = Field(description="At the last sign-in that was let in")
    issuer: str
    subject: str
    created_at: datetime
    last_used_at: datetime | None
    blocked_at: datetime | None


_members = select(tokens, tokens.c.revoked_at.label("blocked_at")).where(tokens.c.issuer.is_not(None))


def admit(connection: Connection, identity: Identity) -> Token | None:
    """Records the name and role, which then hold in all the person's sessions. No role ends them all."""
    act_as(connection, SYSTEM)
    hold(connection, Lock.TOKEN_NAMES)
    same = (tokens.c.issuer == identity.issuer) & (tokens.c.subject == identity.subject)
    if identity.role is None:
        _end_sessions(connection, same)
        return None
    row = connection.execute(select(tokens).where(same).with_for_update(key_share=True)).one_or_none()
    if row and row.revoked_at:
        raise Forbidden(_("An administrator has blocked your access to endgrain."))
    next_id = func.nextval(func.pg_get_serial_sequence("tokens", "id"))
    number = row.id if row else connection.execute(select(next_id)).scalar_one()
    stated = {"name": staff_name(identity.name, number), "role": identity.role}
    if row is None:
        known_by = {"id": number, "issuer": identity.issuer, "subject": identity.subject}
        connection.execute(insert(tokens).values(configured=False, **known_by, **stated))
    elif stated != {"name": row.name, "role": row.role}:
        connection.execute(update(tokens).where(same).values(stated))
    return Token(**connection.execute(select(tokens).where(same)).one()._mapping)


def list_staff(connection: Connection) -> list[StaffMember]:
    return [StaffMember(**row._mapping) for row in connection.execute(_members.order_by(tokens.c.id))]


def set_blocked(connection: Connection, number: int, is_blocked: bool) -> StaffMember:
    """A block ends the person's sessions, and holds whatever the provider says. Call it inside `writing`."""
    this = (tokens.c.id == number) & tokens.c.issuer.is_not(None)
    changing = update(tokens).where(this, tokens.c.revoked_at.is_(None) == is_blocked)
    if connection.execute(changing.values(revoked_at=func.now() if is_blocked else None)).rowcount:
        _end_sessions(connection, this)
    if (row := connection.execute(_members.where(this)).one_or_none()) is None:
        raise NotFound(f"There is no member of staff with the number {number}.")
    return StaffMember(**row._mapping)


def _end_sessions(connection: Connection, whose: ColumnElement[bool]) -> None:
    connection.execute(delete(sessions).where(sessions.c.token_id.in_(select(tokens.c.id).where(whose))))
