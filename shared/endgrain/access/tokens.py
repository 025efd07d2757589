"""Who a caller is. Tokens and sessions are long random secrets, stored only as their SHA-256."""

import hashlib
import secrets
from datetime import datetime, timedelta

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.access.organisations import organisation_named
from endgrain.basics.domain import HOST, Stage
from endgrain.custody.common.permissions import TO_ATTEST, is_granted
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.words import Name, Right, Role
from endgrain.custody.history.entries import act_as
from endgrain.db.custody_tables import organisations, sessions, sign_in_failures, tokens

SESSION_LIFE, TICKET_LIFE = timedelta(hours=12), timedelta(minutes=10)
DISPLAY_LIFE = timedelta(days=400)
"""From its last use. Browsers keep no cookie for longer."""
MOST_FAILURES, FAILURE_WINDOW = 10, timedelta(minutes=1)
CONFIGURED_NAME = "admin"


class NewToken(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name = Field(description="The person or device. The history names its changes by this")
    role: Role
    camera: Name | None = Field(None, description="Limits a camera's token to that camera's frames")
    organisation: Name | None = Field(None, description="Left out, it is the host")


class Token(BaseModel):
    id: int
    name: str
    role: Role
    camera: str | None
    organisation: str
    created_at: datetime
    revoked_at: datetime | None
    receives: bool = Field(False, exclude=True)
    """Its organisation has a yard or a mill. It is known for a caller's token."""

    @property
    def stages(self) -> list[Stage]:
        """Those that it may attest."""
        return [stage for stage in Stage if self.may(TO_ATTEST[stage])]

    def may(self, right: str) -> bool:
        return is_granted(Right(right), self.role, self.organisation, self.receives)


class IssuedToken(Token):
    secret: str
    """Shown only once."""


def create_token(connection: Connection, asked: NewToken) -> IssuedToken:
    """Call it inside `writing`."""
    if asked.camera and asked.role is not Role.CAMERA:
        raise Conflict("Only a token with the camera role can be tied to a camera.")
    organisation = organisation_named(connection, asked.organisation or HOST)
    if asked.role is Role.SUPPLIER and organisation == HOST:
        raise Conflict("A supplier's token needs its organisation.")
    if asked.role is Role.ADMIN and organisation != HOST:
        raise Conflict("Only the host has admins.")
    secret = new_secret()
    values = asked.model_dump() | {
        "digest": digest_of(secret),
        "configured": False,
        "organisation": organisation,
    }
    row = connection.execute(insert(tokens).values(values).returning(tokens)).one()
    return IssuedToken(secret=secret, **row._mapping)


def revoke_token(connection: Connection, token_id: int) -> Token:
    """Its sessions end with it. Call it inside `writing`."""
    revoked = (
        update(tokens)
        .where(tokens.c.id == token_id)
        .values(revoked_at=func.coalesce(tokens.c.revoked_at, func.now()))
    )
    row = connection.execute(revoked.returning(tokens)).one_or_none()
    if row is None:
        raise NotFound(f"There is no token {token_id}.")
    return Token(**row._mapping)


def list_tokens(connection: Connection) -> list[Token]:
    return [Token(**row._mapping) for row in connection.execute(select(tokens).order_by(tokens.c.id))]


class Credentials:
    """`configured` is the admin's token from the settings. It stops working when the setting changes."""

    def __init__(self, connection: Connection, configured: str) -> None:
        self._connection = connection
        self._configured = digest_of(configured)

    def holder(self, secret: str) -> Token | None:
        digest = digest_of(secret)
        found = self._valid(tokens.c.digest == digest)
        if found is None and secrets.compare_digest(digest, self._configured):
            act_as(self._connection, "endgrain")
            first_use = insert(tokens).values(
                name=CONFIGURED_NAME, role=Role.ADMIN, digest=digest, configured=True
            )
            self._connection.execute(first_use.on_conflict_do_nothing())
            return self._valid(tokens.c.digest == digest)
        return found

    def session_holder(self, secret: str) -> Token | None:
        return self._valid(
            tokens.c.id.in_(select(sessions.c.token_id).where(_is_live(secret), ~sessions.c.is_ticket))
        )

    def redeem(self, ticket: str) -> Token | None:
        used = delete(sessions).where(_is_live(ticket), sessions.c.is_ticket).returning(sessions.c.token_id)
        return self._valid(tokens.c.id.in_(self._connection.scalars(used).all()))

    def open_session(self, token: Token, is_ticket: bool = False) -> str:
        secret, life = secrets.token_urlsafe(32), TICKET_LIFE if is_ticket else SESSION_LIFE
        self._connection.execute(delete(sessions).where(sessions.c.expires_at < func.now()))
        self._connection.execute(
            insert(sessions).values(
                digest=digest_of(secret), token_id=token.id, is_ticket=is_ticket, expires_at=func.now() + life
            )
        )
        return secret

    def display_holder(self, secret: str) -> Token | None:
        live = select(sessions.c.token_id).where(_is_display(secret), sessions.c.expires_at > func.now())
        return self._valid(tokens.c.id.in_(live))

    def keep_display(self, token: Token, secret: str) -> str:
        """Prolongs the line display's pass, or gives one. It opens nothing else, so it may last."""
        lasting = {"expires_at": func.now() + DISPLAY_LIFE}
        held = update(sessions).where(_is_display(secret), sessions.c.token_id == token.id)
        if not self._connection.execute(held.values(lasting)).rowcount:
            secret = secrets.token_urlsafe(32)
            new = {"digest": _display_digest(secret), "token_id": token.id, "is_ticket": False}
            self._connection.execute(insert(sessions).values(new | lasting))
        return secret

    def close_session(self, secret: str, display: str) -> None:
        self._connection.execute(
            delete(sessions).where((sessions.c.digest == digest_of(secret)) | _is_display(display))
        )

    def has_tries_left(self, address: str) -> bool:
        self._connection.execute(text("LOCK TABLE sign_in_failures IN EXCLUSIVE MODE"))  # tries take turns
        self._connection.execute(
            delete(sign_in_failures).where(sign_in_failures.c.failed_at < func.now() - FAILURE_WINDOW)
        )
        failures = self._connection.execute(select(func.count()).where(sign_in_failures.c.address == address))
        return failures.scalar_one() < MOST_FAILURES

    def note_failure(self, address: str) -> None:
        self._connection.execute(insert(sign_in_failures).values(address=address))

    def _valid(self, which: ColumnElement[bool]) -> Token | None:
        is_current = ~tokens.c.configured | (tokens.c.digest == self._configured)
        receives = exists().where(organisations.c.name == tokens.c.organisation, organisations.c.receives)
        row = self._connection.execute(
            select(tokens, receives.label("receives")).where(which, is_current, tokens.c.revoked_at.is_(None))
        ).first()
        return Token(**row._mapping) if row else None


def _is_live(secret: str) -> ColumnElement[bool]:
    return (sessions.c.digest == digest_of(secret)) & (sessions.c.expires_at > func.now())


def _is_display(secret: str) -> ColumnElement[bool]:
    return sessions.c.digest == _display_digest(secret)


def _display_digest(secret: str) -> str:
    """No secret has this as its plain digest, so a display's pass is never a session."""
    return f"display:{digest_of(secret)}"


def new_secret() -> str:
    return f"eg_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()
