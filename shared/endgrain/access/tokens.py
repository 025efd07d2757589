"""Who a caller is. Tokens and sessions are long random secrets, stored only as their SHA-256."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, computed_field
from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from endgrain.access.names import SYSTEM, is_reserved, key_of
from endgrain.access.organisations import organisation_named
from endgrain.basics.domain import HOST, Stage
from endgrain.basics.text import _
from endgrain.custody.common.permissions import TO_ATTEST, is_granted
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.words import Name, Right, Role
from endgrain.custody.history.entries import act_as
from endgrain.db.access_tables import sessions, sign_in_failures, tokens
from endgrain.db.custody_tables import organisations
from endgrain.db.locks import Lock, hold
from endgrain.running.settings import GIVING_ROLES, Settings

SESSION_LIFE, TICKET_LIFE = timedelta(hours=12), timedelta(minutes=10)
DISPLAY_LIFE = timedelta(days=400)
"""From its last use. Browsers keep no cookie for longer."""
MOST_FAILURES, FAILURE_WINDOW = 10, timedelta(minutes=1)
CONFIGURED_NAME = "admin"
USE_PRECISION = timedelta(minutes=1)
"""A token's last use is written no more often than this."""
OVERLAP_HOURS, MOST_OVERLAP_HOURS = 24, 24 * 90
LONGEST_LIFE = timedelta(days=36_525)

is_unexpired = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > func.now())
_is_token = tokens.c.issuer.is_(None)
_is_live = sessions.c.expires_at > func.now()


def _ahead(moment: datetime) -> datetime:
    moment, now = moment if moment.tzinfo else moment.replace(tzinfo=UTC), datetime.now(UTC)
    if not now < moment < now + LONGEST_LIFE:
        raise ValueError("give a time in the future, within a hundred years")
    return moment.astimezone(UTC)  # Postgres takes fewer offsets than Python


Expiry = Annotated[datetime, AfterValidator(_ahead)]
"""A day means its start, and a time without an offset is in UTC."""


class NewToken(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name = Field(description="The person or device. The history names its changes by this")
    role: Role
    camera: Name | None = Field(None, description="Limits a camera's token to that camera's frames")
    organisation: Name | None = Field(None, description="Left out, it is the host")
    expires_at: Expiry | None = Field(None, description="Left out, it never expires")


class Replacement(BaseModel):
    model_config = ConfigDict(extra="forbid")

    overlap_hours: float = Field(
        OVERLAP_HOURS, ge=0, le=MOST_OVERLAP_HOURS, description="How long the old token still works, at most"
    )
    expires_at: Expiry | None = Field(
        None, description="Left out, the new token lives as long as the old did"
    )


class Token(BaseModel):
    id: int
    name: str
    role: Role
    camera: str | None
    organisation: str
    created_at: datetime
    revoked_at: datetime | None
    expires_at: datetime | None
    last_used_at: datetime | None = Field(description="To the minute")
    replaced_by: int | None
    issuer: str | None = Field(None, exclude=True)
    """Only a member of staff has one."""
    receives: bool = Field(False, exclude=True)
    """Its organisation has a yard or a mill. It is known for a caller's token."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> Literal["live", "expired", "revoked"]:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= datetime.now(UTC) else "live"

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
    _require_free(connection, asked.name, organisation)
    return _issue(connection, asked.model_dump() | {"organisation": organisation})


def replace_token(connection: Connection, token_id: int, asked: Replacement) -> IssuedToken:
    """Both work for a while, so that a device can change over without a stop. Call it inside `writing`."""
    this = tokens.c.id == token_id
    if (row := connection.execute(select(tokens).where(this, _is_token)).one_or_none()) is None:
        raise NotFound(f"There is no token {token_id}.")
    old, now = Token(**row._mapping), datetime.now(UTC)
    if old.replaced_by:
        raise Conflict(f"Token {old.id} has been replaced by token {old.replaced_by}. Replace that one.")
    if old.state != "live":
        _require_free(connection, old.name, old.organisation)
    expiry = asked.expires_at or (old.expires_at and now + (old.expires_at - old.created_at))
    kept = old.model_dump(include={"name", "role", "camera", "organisation"})
    new = _issue(connection, kept | {"expires_at": expiry})
    end = func.least(tokens.c.expires_at, func.now() + timedelta(hours=asked.overlap_hours))
    connection.execute(update(tokens).where(this).values(replaced_by=new.id, expires_at=end))
    return new


def _issue(connection: Connection, values: dict[str, object]) -> IssuedToken:
    secret = new_secret()
    new = insert(tokens).values(digest=digest_of(secret), configured=False, **values)
    return IssuedToken(secret=secret, **connection.execute(new.returning(tokens)).one()._mapping)


def _require_free(connection: Connection, name: str, organisation: str) -> None:
    if is_reserved(name):
        raise Conflict(f"A token named {name} would pass for endgrain or a member of staff in the history.")
    if key_of(name) in _taken_names(connection, organisation):
        raise Conflict(
            f"A live token is already named {name}. Choose another name, or replace or revoke that token."
        )


def _taken_names(connection: Connection, organisation: str) -> set[str]:
    """No index can hold names unique, since time frees them. So the lock stays until the commit."""
    hold(connection, Lock.TOKEN_NAMES)
    live = select(tokens.c.name).where(tokens.c.revoked_at.is_(None), is_unexpired)
    return set(map(key_of, connection.scalars(live.where(tokens.c.organisation == organisation))))


def revoke_token(connection: Connection, token_id: int) -> Token:
    """Its sessions end with it. Call it inside `writing`."""
    revoked = (
        update(tokens)
        .where(tokens.c.id == token_id, _is_token)
        .values(revoked_at=func.coalesce(tokens.c.revoked_at, func.now()))
    )
    row = connection.execute(revoked.returning(tokens)).one_or_none()
    if row is None:
        raise NotFound(f"There is no token {token_id}.")
    return Token(**row._mapping)


def list_tokens(connection: Connection) -> list[Token]:
    rows = connection.execute(select(tokens).where(_is_token).order_by(tokens.c.id))
    return [Token(**row._mapping) for row in rows]


class Credentials:
    """The first admin token and the staff's sessions stop working when the settings behind them change."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection, self._settings = connection, settings
        self._configured = digest_of(settings.required("api_token"))
        self.refusal: str | None = None
        """Why a credential that was once good is refused, in words for its holder."""

    def holder(self, secret: str) -> Token | None:
        digest = digest_of(secret)
        found = self._valid(tokens.c.digest == digest)
        if found is None and secrets.compare_digest(digest, self._configured):
            act_as(self._connection, SYSTEM)
            taken = _taken_names(self._connection, HOST)
            names = (f"{CONFIGURED_NAME} {number}".removesuffix(" 1") for number in count(1))
            name = next(each for each in names if key_of(each) not in taken)
            first_use = insert(tokens).values(name=name, role=Role.ADMIN, digest=digest, configured=True)
            self._connection.execute(first_use.on_conflict_do_nothing())
            return self._valid(tokens.c.digest == digest)
        return found

    def session_holder(self, secret: str) -> Token | None:
        live = select(sessions.c.token_id).where(self._is_session(secret), _is_live, ~sessions.c.is_ticket)
        return self._valid(tokens.c.id.in_(live))

    def redeem(self, ticket: str) -> Token | None:
        used = delete(sessions).where(self._is_session(ticket), _is_live, sessions.c.is_ticket)
        return self._valid(
            tokens.c.id.in_(self._connection.scalars(used.returning(sessions.c.token_id)).all())
        )

    def open_session(self, token: Token, is_ticket: bool = False) -> str:
        secret, life = secrets.token_urlsafe(32), TICKET_LIFE if is_ticket else SESSION_LIFE
        self._connection.execute(delete(sessions).where(sessions.c.expires_at < func.now()))
        digest = self._staff_digest(secret) if token.issuer else digest_of(secret)
        self._connection.execute(
            insert(sessions).values(
                digest=digest, token_id=token.id, is_ticket=is_ticket, expires_at=func.now() + life
            )
        )
        return secret

    def display_holder(self, secret: str) -> Token | None:
        live = select(sessions.c.token_id).where(_is_display(secret), _is_live)
        return self._valid(tokens.c.id.in_(live))

    def keep_display(self, token: Token, secret: str) -> str:
        """Prolongs the line display's pass, or gives one. It opens nothing else, so it may last.

        Staff get none, since it would outlast their account at the provider.
        """
        if token.issuer:
            return ""
        lasting = {"expires_at": func.now() + DISPLAY_LIFE}
        held = update(sessions).where(_is_display(secret), sessions.c.token_id == token.id)
        if not self._connection.execute(held.values(lasting)).rowcount:
            secret = secrets.token_urlsafe(32)
            new = {"digest": _display_digest(secret), "token_id": token.id, "is_ticket": False}
            self._connection.execute(insert(sessions).values(new | lasting))
        return secret

    def close_session(self, secret: str, display: str) -> None:
        self._connection.execute(delete(sessions).where(self._is_session(secret) | _is_display(display)))

    def has_tries_left(self, address: str) -> bool:
        self._connection.execute(text("LOCK TABLE sign_in_failures IN EXCLUSIVE MODE"))  # tries take turns
        self._connection.execute(
            delete(sign_in_failures).where(sign_in_failures.c.failed_at < func.now() - FAILURE_WINDOW)
        )
        failures = self._connection.execute(select(func.count()).where(sign_in_failures.c.address == address))
        return failures.scalar_one() < MOST_FAILURES

    def note_failure(self, address: str) -> None:
        self._connection.execute(insert(sign_in_failures).values(address=address))

    def _is_session(self, secret: str) -> ColumnElement[bool]:
        return sessions.c.digest.in_([digest_of(secret), self._staff_digest(secret)])

    def _staff_digest(self, secret: str) -> str:
        terms = self._settings.model_dump_json(include=GIVING_ROLES)
        return f"staff:{digest_of(terms)}:{digest_of(secret)}"

    def _valid(self, which: ColumnElement[bool]) -> Token | None:
        is_current = ~tokens.c.configured | (tokens.c.digest == self._configured)
        receives = exists().where(organisations.c.name == tokens.c.organisation, organisations.c.receives)
        is_noted = tokens.c.last_used_at > func.now() - USE_PRECISION
        known = select(
            tokens, receives.label("receives"), is_unexpired.label("is_unexpired"), is_noted.label("is_noted")
        )
        row = self._connection.execute(known.where(which, is_current, tokens.c.revoked_at.is_(None))).first()
        if row is None:
            return None
        if not row.is_unexpired:
            said = _("The token of %(name)s expired at %(time)s UTC. Ask your administrator for a new one.")
            self.refusal = said % {
                "name": row.name,
                "time": f"{row.expires_at.astimezone(UTC):%Y-%m-%d %H:%M}",
            }
            return None
        if not row.is_noted:
            self._note_use(row.id)
        return Token(**row._mapping)

    def _note_use(self, token_id: int) -> None:
        """It passes over a row that another holds, so that no request waits for this."""
        free = (
            select(tokens.c.id)
            .where(tokens.c.id == token_id)
            .with_for_update(key_share=True, skip_locked=True)
        )
        self._connection.execute(update(tokens).where(tokens.c.id.in_(free)).values(last_used_at=func.now()))


def _is_display(secret: str) -> ColumnElement[bool]:
    return sessions.c.digest == _display_digest(secret)


def _display_digest(secret: str) -> str:
    """No secret has this as its plain digest, so a display's pass is never a session."""
    return f"display:{digest_of(secret)}"


def new_secret() -> str:
    return f"eg_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()
